"""The command line. It only parses and prints, and imports nothing heavy before a command runs."""

import logging
import sys
from importlib import import_module

import typer

from mcmot.errors import McmotError, explaining_missing_libraries

# Each module holds `command`: a function, or a Typer group of them.
_MODULES = {
    "demo": "demo",
    "run": "run",
    "extract": "extract",
    "import": "import_boxes",
    "tune": "tune",
    "track": "track",
    "correct": "correct",
    "evaluate": "evaluate",
    "export": "export",
    "report": "report",
    "render": "render",
    "zones": "zones",
    "find": "find",
    "train": "train",
    "store": "store",
    "doctor": "doctor",
}


def build_app() -> typer.Typer:
    """The `mcmot` program with all its commands."""
    app = typer.Typer(
        help="Track vehicles within and across cameras in low-frame-rate footage.",
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name, module in _MODULES.items():
        command = import_module(f"mcmot.cli.{module}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _show_notes() -> None:
    log = logging.getLogger("mcmot")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False


def main(arguments: list[str] | None = None) -> None:
    """Run a command."""
    run_program(build_app(), arguments, "mcmot")


def run_program(app: typer.Typer, arguments: list[str] | None = None, name: str | None = None) -> None:
    """An error that the user can mend is shown without a traceback, and exits with 2."""
    _show_notes()
    try:
        with explaining_missing_libraries():
            app(arguments, prog_name=name)
    except McmotError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
