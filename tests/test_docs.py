"""The manual's commands and links. `tests/cluster/test_manual.py` runs the commands; here they are only parsed."""

import re
import runpy

import pytest
from manual import PAGES, ROOT, commands
from typer.main import get_command

from mcmot.cli import build_app


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_manual_parses(page):
    for words in commands(page):
        command = get_command(build_app())
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("mcmot", words).args == []


def test_every_link_leads_to_a_file():
    for page in [*PAGES, *(ROOT / "results").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_config_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts" / "config_reference.py"))
    assert reference["page"]() == reference["PAGE"].read_text()
