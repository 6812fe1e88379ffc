"""One colour for a vehicle everywhere."""

# Bright enough to carry dark text and to stand out on a road; neighbours in the list are far apart in hue.
PALETTE = (
    *("#ff6b6b", "#4dd4ff", "#ffd43b", "#b197fc", "#69db7c", "#ff922b", "#f783d8", "#38e0c0", "#c0eb4d"),
    *("#74a7ff", "#ffb3a1", "#e599f7", "#9cf0b5", "#ffe9a0", "#a5e8f5", "#ff7fa8", "#d9b26a"),
)


def vehicle_bgr(vehicle: int) -> tuple[int, ...]:
    """The colour of an id, for OpenCV."""
    return tuple(bytes.fromhex(PALETTE[vehicle % len(PALETTE)][1:])[::-1])
