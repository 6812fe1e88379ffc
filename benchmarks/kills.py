"""Twenty seeded kills during an extraction from S3 to S3 on two Ray nodes."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import mcmot
from benchmarks.reference import write_results
from benchmarks.testbed.footage import FILE_FRAMES, SHARDS, upload, write_archive
from benchmarks.testbed.kills import FOOTAGE, KINDS, Trial, kill_trial
from benchmarks.testbed.nodes import Nodes
from benchmarks.testbed.processes import leave_the_network
from benchmarks.testbed.s3 import S3Server

SEEDS = range(5)


def run_trials(folder: Path) -> dict[tuple[str, int], Trial]:
    archive = write_archive(folder)
    mcmot.extract(archive / "manifest.csv", store=folder / "store", detector="demo", embedder="demo")
    clean, trials = mcmot.track(folder / "store", out=folder / "tracks"), {}
    with ExitStack() as stack:
        s3, nodes = S3Server(folder / "s3"), Nodes(folder / "nodes")
        stack.callback(s3.stop)
        stack.callback(nodes.stop)
        s3.start()
        upload(archive, FOOTAGE)
        nodes.start_head(dashboard=False)
        nodes.start_worker()
        for seed in SEEDS:
            for kind in KINDS:
                trials[kind, seed] = kill_trial(kind, seed, nodes, s3, clean)
                print(kind, seed, trials[kind, seed], flush=True)
    return trials


def main() -> None:
    leave_the_network()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        trials = run_trials(Path(folder))
    rows = []
    for kind in KINDS:
        own = [trials[kind, seed] for seed in SEEDS]
        rows.append(
            f"| {kind} | {', '.join(str(one.finished) for one in own)} | {sum(one.runs > 1 for one in own)} "
            f"| {sum(one.computed_twice for one in own)} | {sum(one.same_tracks for one in own)} of {len(own)} |"
        )
    table, passed = "\n".join(rows), sum(one.same_tracks and not one.computed_twice for one in trials.values())
    write_results(
        "kills",
        f"""
# Kills during extraction

{passed} of {len(trials)} seeded kills ended with the tracks of a clean run and no finished shard computed twice.

| killed | shards finished at the kill, of {SHARDS} | needed a rerun | finished shards computed twice | same tracks |
|---|---|---|---|---|
{table}

`mcmot extract` reads {SHARDS} simulated videos of {FILE_FRAMES} frames from SeaweedFS, and writes its store there.
It runs on two Ray nodes on one machine, with one actor each. The seed picks the moment of the SIGKILL, the actor, and
how long the S3 server stays down (up to 10 s, plus its start). A killed node is not replaced while the job runs.
A shard counts as computed twice if its file is written again, or if the rerun does not report it as reused.
The clean run uses local files and no Ray; the tracks must be equal in every column.
""",
    )


if __name__ == "__main__":
    main()
