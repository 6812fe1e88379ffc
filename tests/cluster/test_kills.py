import signal
from contextlib import suppress

import psutil
import pytest

import mcmot
from benchmarks.testbed.footage import MODELS, SHARDS
from benchmarks.testbed.kills import KINDS, kill_trial
from benchmarks.testbed.nodes import HEAD
from benchmarks.testbed.processes import until


@pytest.mark.parametrize("kind", KINDS)
def test_a_kill_costs_no_finished_shard_and_changes_no_track(kind, two_nodes, s3, clean):
    trial = kill_trial(kind, 0, two_nodes, s3, clean)
    assert 0 < trial.finished < SHARDS
    assert trial.same_tracks
    assert trial.computed_twice == 0
    assert trial.runs == {"actor": 1, "worker node": 1, "driver": 2}.get(kind, trial.runs)


def test_a_shard_that_keeps_killing_its_worker_is_given_up_and_the_rest_is_kept(one_node, folder):
    """The poisoned video takes long enough to decode that its actor can be caught with the file open."""
    footage, store = folder / "poisoned", folder / "poisoned-store"
    footage.mkdir()
    for name, source in (("good", "archive/day1-park-0.mp4"), ("poison", "town/market.mp4")):
        (footage / f"{name}.mp4").write_bytes((folder / source).read_bytes())
    job, killed = one_node.mcmot("extract", footage, "--store", store, *MODELS), set()

    def kill_the_reader():
        for actor in one_node.actors(HEAD):
            with suppress(psutil.Error):
                if any(file.path.endswith("poison.mp4") for file in actor.open_files()):
                    actor.send_signal(signal.SIGKILL)
                    killed.add(actor.pid)
        return job.status is not None

    until(kill_the_reader, "the job")
    assert job.status == 3, job.output
    assert len(killed) == 3
    assert "poison.mp4: Sampled frames 1 to 30 are missing. Its worker died 3 times." in job.output
    assert set(mcmot.track(store, out=folder / "poisoned-tracks").frames.camera) == {"good"}
    again = mcmot.extract(footage, store=store, detector="demo", embedder="demo")
    assert (again.detected, again.reused, again.problems) == (30, 5, ())
