"""The progress bar of every long command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, Task, TimeRemainingColumn
from rich.text import Text


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        rate = task.finished_speed or task.speed
        return Text(f"{rate:,.1f} {task.fields['unit']}/s" if rate else "")


@contextmanager
def progress_bar(title: str, total: int, unit: str, *, transient: bool = False) -> Iterator[Callable[[int], None]]:
    """Show the count, rate and time left on stderr; yields the function that advances the count."""
    columns = (title, BarColumn(), MofNCompleteColumn(), _Rate(), TimeRemainingColumn(elapsed_when_finished=True))
    console = Console(stderr=True)
    hidden = transient and not console.is_terminal  # It would leave only a blank line in a log.
    with Progress(
        *columns, console=console, transient=transient, disable=hidden, redirect_stdout=False, speed_estimate_period=120
    ) as bar:
        task = bar.add_task(title, total=total, unit=unit)
        yield lambda count: bar.advance(task, count)
