"""A SeaweedFS server with one bucket, and this process's credentials for it."""

import json
import os
import secrets
import socket
from pathlib import Path

import pyarrow.fs as pafs

from benchmarks.testbed.processes import Process

WEED = Path(__file__).parents[2] / ".tools" / "seaweedfs" / "bin" / "weed"
BUCKET = "s3://archive"
_PORT = 8333


class S3Server:
    """Sets the variables through which pyarrow finds it, here and in every process started later."""

    def __init__(self, folder: Path) -> None:
        if not WEED.exists():
            raise SystemExit(f"{WEED} is missing. `make seaweedfs` installs it.")
        self._folder, key, self.secret = folder, secrets.token_hex(10), secrets.token_hex(20)
        folder.mkdir()
        user = {"name": "test", "credentials": [{"accessKey": key, "secretKey": self.secret}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(
            AWS_ACCESS_KEY_ID=key,
            AWS_SECRET_ACCESS_KEY=self.secret,
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{_PORT}",
            AWS_REGION="us-east-1",
            AWS_EC2_METADATA_DISABLED="true",
        )

    def start(self) -> None:
        """Returns once an object can be written. What was stored before a `stop` is there again."""
        options = {
            "dir": "/tmp",
            "ip": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "master.electionTimeout": "1s",
            "volume.max": 100,
            "volume.minFreeSpace": "100MiB",
            "s3": "true",
            "s3.port": _PORT,
            "s3.config": "/tmp/users.json",
        }
        # Its parts talk through sockets with fixed names in /tmp, so it gets its own folder as its /tmp.
        script = 'exec 3<"$1" && mount --bind "$2" /tmp && shift 2 && TMPDIR=/tmp exec /proc/self/fd/3 server "$@"'
        command = ["unshare", "--mount", "sh", "-c", script, "sh", WEED, self._folder]
        arguments = [f"-{name}={value}" for name, value in options.items()]
        self._server = Process([*command, *arguments], self._folder / "weed.log")
        self._server.wait_for(self._takes_objects)

    def stop(self) -> None:
        self._server.kill()

    @staticmethod
    def _takes_objects() -> bool:
        try:
            socket.create_connection(("127.0.0.1", _PORT)).close()
            s3, bucket = pafs.FileSystem.from_uri(f"{BUCKET}?allow_bucket_creation=true")
            s3.create_dir(bucket)
            with s3.open_output_stream(f"{bucket}/ready") as file:
                file.write(b"ready")
        except OSError:
            return False
        return True
