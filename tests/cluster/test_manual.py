"""Runs the manual's examples that need only the demo's files. They are here because several start Ray."""

import shutil
from itertools import pairwise

import pytest
from manual import PAGES, blocks, commands

import mcmot

INPUT_FLAGS = ("--labels", "--config", "--space", "--boxes", "--image")
# They wait for a person, or train for minutes.
NOT_RUN = ("demo", "zones", "train")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return mcmot.demo(tmp_path_factory.mktemp("manual") / "demo", seconds=60).tracks.folder.path


@pytest.mark.parametrize("page", [page for page in PAGES if "demo" in page.read_text()], ids=lambda page: page.name)
def test_the_examples_on_the_demos_files_work(page, demo, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo, "demo")
    for words in commands(page):
        files = [word for flag, word in pairwise(words) if flag in INPUT_FLAGS]
        subject = words[2 if words[0] == "store" else 1 :][:1]
        if words[0] not in NOT_RUN and all((tmp_path / name).exists() for name in subject + files):
            status, _, errors = cli(*words)
            assert status == 0, f"mcmot {' '.join(words)}: {errors}"
    for code in blocks(page, "python"):
        if '"demo' in code:
            exec(code, {})
