"""The parts of `python -m benchmarks.across_cameras`. Each returns a section of Markdown."""

from collections.abc import Iterable, Sequence

from mcmot.config import AcrossSettings, Config


def unlinked(config: Config) -> Config:
    """The same tracks within each camera, and no links."""
    return config.model_copy(update={"across": AcrossSettings(min_probability=1)})


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))
