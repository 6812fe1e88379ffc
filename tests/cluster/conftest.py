"""One S3 server and one Ray head serve all these tests, in a network namespace that this process makes for itself."""

import tempfile
from pathlib import Path

import pytest

import mcmot
from benchmarks.testbed.footage import upload, write_archive
from benchmarks.testbed.kills import FOOTAGE
from benchmarks.testbed.nodes import WORKER, Nodes
from benchmarks.testbed.processes import leave_the_network
from benchmarks.testbed.s3 import S3Server


@pytest.fixture(scope="session", autouse=True)
def folder():
    leave_the_network()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:  # Ray's sockets need short paths.
        yield Path(short)


@pytest.fixture(scope="session")
def archive(folder):
    return write_archive(folder)


@pytest.fixture(scope="session")
def clean(folder, archive):
    """The tracks of a run on local files in this process."""
    mcmot.extract(archive / "manifest.csv", store=folder / "store", detector="demo", embedder="demo")
    return mcmot.track(folder / "store", out=folder / "tracks")


@pytest.fixture(scope="session")
def s3(folder, archive):
    server = S3Server(folder / "s3")
    try:
        server.start()
        upload(archive, FOOTAGE)
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def head(folder, s3, clean):
    nodes = Nodes(folder / "nodes")
    try:
        nodes.start_head(dashboard=True)
        yield nodes
    finally:
        nodes.stop()


@pytest.fixture
def one_node(head):
    head.kill_worker()
    yield head
    head.kill_programs()
    head.kill_worker()
    head.offer({})


@pytest.fixture
def two_nodes(head):
    if not head.is_up(WORKER):
        head.start_worker()
    yield head
    head.kill_programs()
