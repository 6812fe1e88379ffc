"""The zone editor's server. It listens on loopback, and answers only the page at its secret address."""

import json
import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from mcmot.errors import McmotError
from mcmot.reporting.zone_address import keep_address, last_address, new_address
from mcmot.reporting.zone_editor import ZoneEditor

MAX_REQUEST_BYTES = 1_000_000


class ZoneServer(ThreadingHTTPServer):
    """`serve_forever` returns when the page's Done is pressed. Stopped in another way, it next has the same address."""

    def __init__(self, editor: ZoneEditor, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler, bind_and_activate=False)
        last = last_address(editor.file)
        address = last if last and port in (0, last.port) and not self._bind(last.port) else new_address(port)
        if address is not last and (error := self._bind(port)):
            self.server_close()
            raise McmotError(f"Cannot listen on port {port} ({error}). Give another --port, or none.")
        self.server_activate()
        self.editor, self.secret = editor, address.secret
        self.url = f"http://127.0.0.1:{self.server_port}/{self.secret}/"
        self.actions: dict[str, Callable[[Any], object]] = {
            "pictures": editor.pictures,
            "count": editor.count,
            "survey": editor.survey,
            "save": editor.save,
            "done": lambda _: {},
        }
        # Tracking a camera for its survey takes a while, and must not hold up a save.
        self.locks = {action: threading.Lock() for action in self.actions}
        keep_address(editor.file, address._replace(port=self.server_port))

    def _bind(self, port: int) -> Exception | None:
        """Why it could not, if so."""
        self.server_address = ("127.0.0.1", port)
        try:
            self.server_bind()
        except (OSError, OverflowError) as error:
            return error
        return None


class _Handler(BaseHTTPRequestHandler):
    server: ZoneServer
    timeout = 30

    def do_GET(self) -> None:
        if self._action() != "":
            return self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `mcmot zones` printed.")
        try:
            self._send(HTTPStatus.OK, self.server.editor.page(), "text/html; charset=utf-8")
        except McmotError as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))

    def do_POST(self) -> None:
        actions, action = self.server.actions, self._action()
        if action not in actions or self.headers["Origin"] != f"http://{self.headers['Host']}":
            return self._refuse(
                HTTPStatus.FORBIDDEN, "Only the page at the address that `mcmot zones` printed may do this."
            )
        try:
            request = self._request()
            with self.server.locks[action]:
                answer = actions[action](request)
        except McmotError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        self._send(HTTPStatus.OK, json.dumps(answer).encode(), "application/json")
        if action == "done":
            keep_address(self.server.editor.file, None)
            self.server.shutdown()

    def _action(self) -> str | None:
        """What follows the secret. The host is checked too, since a site can point its own name at loopback."""
        secret, _, action = self.path.removeprefix("/").partition("/")
        local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        return action if local and secrets.compare_digest(secret.encode(), self.server.secret.encode()) else None

    def _request(self) -> dict[str, Any]:
        try:
            length = int(self.headers.get("Content-Length", ""))
            request = json.loads(self.rfile.read(length)) if 0 < length <= MAX_REQUEST_BYTES else None
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            raise McmotError(f"A request must be a JSON object of at most {MAX_REQUEST_BYTES:,} bytes.")
        return request

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, message.encode(errors="replace"), "text/plain; charset=utf-8")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        self.send_response(status)
        headers = {"Content-Type": kind, "Content-Length": str(len(body)), "Cache-Control": "no-store"}
        for name, value in (headers | {"X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: their paths hold the secret."""
