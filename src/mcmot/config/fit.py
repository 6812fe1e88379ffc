"""Whether a config was made for these cameras and this embedder."""

from collections.abc import Sequence

from mcmot.config.model import Config
from mcmot.errors import McmotError


def check_fit(config: Config, cameras: Sequence[str], embedder: str | None, holder: str) -> None:
    """Refuse a config for other cameras or another embedder. `holder` is what has them, in words."""
    if config.cameras and not set(config.cameras) & set(cameras):
        raise McmotError(
            f"The config names cameras {listed(list(config.cameras))}, but {holder} has {listed(cameras)}. "
            "Give a lone video its name with --camera, rename them in the config, or move the settings to `defaults`."
        )
    fitted = config.fitted.embedder
    if fitted is not None and fitted.rpartition("@")[2] != (embedder or "").rpartition("@")[2]:
        raise McmotError(
            f"The config was fitted on the embedder {fitted}, but {holder} has {embedder or 'no embeddings'}. "
            "Extract with that embedder, or run `mcmot tune` on these features."
        )


def listed(names: Sequence[str]) -> str:
    """The first few names, in words."""
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
