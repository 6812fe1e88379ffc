"""The camera and the frame that a labelled image's name stands for."""

import re
from collections.abc import Mapping

from mcmot.formats.box_table import MAX_FRAME
from mcmot.formats.naming import Names, Setting
from mcmot.io.locations import Location

NUMBERED = re.compile(r"(?P<prefix>.*?)[_ -]?(?P<number>[0-9]{1,18})", re.DOTALL)
NO_CAMERA = ("", "frame", "img", "image")  # prefixes that name none


def frame_numbers(stems: Mapping[int, str], names: Names, setting: Setting, *, from_zero: bool) -> dict[int, int]:
    """For each number in a camera's names: the frame of the image so named, else the number, counted from 1."""
    known = {}
    if setting.frames is not None and (rows := setting.cameras.get(names)) is not None:
        own = setting.frames.take(rows)
        known = {Location(source).stem: frame for source, frame in zip(own.source, own.frame.tolist(), strict=True)}
    shift = next((known[stem] - number for number, stem in stems.items() if stem in known), int(from_zero))
    return {number: known.get(stem, min(number + shift, MAX_FRAME + 1)) for number, stem in stems.items()}
