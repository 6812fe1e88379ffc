"""One seeded kill in the middle of an extraction from S3 to S3, and what it cost."""

import random
import re
import time
from typing import NamedTuple

import mcmot
from benchmarks.testbed.footage import FILE_FRAMES, MODELS, SHARDS
from benchmarks.testbed.nodes import HEAD, WORKER, Nodes
from benchmarks.testbed.s3 import BUCKET, S3Server
from mcmot.store.folder import Store
from mcmot.tracks.folder import Tracks

KINDS = ("actor", "worker node", "driver", "S3 server")
FOOTAGE = f"{BUCKET}/footage"


class Trial(NamedTuple):
    finished: int  # shards that were in the store at the kill
    runs: int  # 1 where the job survived
    computed_twice: int  # of the finished shards
    same_tracks: bool


def kill_trial(kind: str, seed: int, nodes: Nodes, s3: S3Server, clean: Tracks) -> Trial:
    """Both nodes must be up, and are up again afterwards."""
    chance, place = random.Random(f"{kind} {seed}"), f"{BUCKET}/kills/{kind.replace(' ', '-')}-{seed}"
    store, command = Store.at(f"{place}/store"), ("extract", f"{FOOTAGE}/manifest.csv", "--store", f"{place}/store")
    job, after_shards = nodes.mcmot(*command, *MODELS), chance.randint(1, SHARDS // 2)
    try:
        job.wait_for(lambda: len(store.files("embeddings")) >= after_shards)
        time.sleep(chance.uniform(0, 0.2))
        before = _written(store)
        if kind == "actor":
            chance.choice(nodes.actors(HEAD, WORKER)).kill()
        elif kind == "worker node":
            nodes.kill_worker()
        elif kind == "driver":
            job.kill()
        else:
            s3.stop()
            time.sleep(chance.uniform(0, 10))
            s3.start()
        finished = sum(kind == "embeddings" for kind, _ in before)
        runs, redone = 1, 0
        if job.wait():
            job, runs = nodes.mcmot(*command, *MODELS), 2
            if job.wait():
                raise RuntimeError(f"The rerun failed:\n{job.output}")
            redone = max(0, finished - int(re.findall(r"reused ([0-9]+)", job.output)[0]) // FILE_FRAMES)
    finally:
        job.kill()
    if kind == "worker node":
        nodes.start_worker()
    after = _written(store)
    rewritten = sum(after.get(file) != when for file, when in before.items())
    tracks = mcmot.track(store.folder, out=f"{place}/tracks")
    return Trial(finished, runs, max(redone, rewritten), same_tracks(tracks, clean))


def same_tracks(one: Tracks, other: Tracks) -> bool:
    """Every column of every box, and the frames but for where their files lie."""
    frames = [tracks.frames.to_pandas().drop(columns="source") for tracks in (one, other)]
    return len(one.boxes) > 0 and one.to_pandas().equals(other.to_pandas()) and frames[0].equals(frames[1])


def _written(store: Store) -> dict[tuple[str, str], int]:
    """When each shard file was written. A shard's embeddings are written last, so they are listed first."""
    files = {"embeddings": store.files("embeddings"), "detections": store.files("detections")}
    return {(kind, key): info.mtime_ns for kind, own in files.items() for key, info in own.items()}
