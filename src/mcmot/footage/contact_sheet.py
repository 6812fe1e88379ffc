"""Crops side by side, each with a caption."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

_TILE, _MARGIN, _LINE, _COLUMNS = (200, 150), 12, 18, 6
_PAPER, _WELL, _INK = (250, 250, 248), (228, 228, 224), (30, 30, 30)


def contact_sheet(tiles: Sequence[tuple[np.ndarray, Sequence[str]]], image_format: str) -> bytes:
    """An image file of BGR crops, each above its lines of text."""
    font = ImageFont.load_default(14)
    lines = max(len(caption) for _, caption in tiles)
    width, height = _TILE[0] + _MARGIN, _TILE[1] + lines * _LINE + 2 * _MARGIN
    size = (min(len(tiles), _COLUMNS) * width + _MARGIN, -(-len(tiles) // _COLUMNS) * height + _MARGIN)
    sheet = Image.new("RGB", size, _PAPER)
    pen = ImageDraw.Draw(sheet)
    for n, (crop, caption) in enumerate(tiles):
        x, y = _MARGIN + n % _COLUMNS * width, _MARGIN + n // _COLUMNS * height
        sheet.paste(ImageOps.pad(Image.fromarray(crop[..., ::-1]), _TILE, color=_WELL), (x, y))
        for row, text in enumerate(caption):
            shown = " ".join(text.split())[:60]
            while pen.textlength(shown, font) > _TILE[0]:
                shown = shown[:-4] + "..."
            pen.text((x, y + _TILE[1] + 5 + row * _LINE), shown, _INK, font)
    file = io.BytesIO()
    sheet.save(file, image_format, quality=92)
    return file.getvalue()
