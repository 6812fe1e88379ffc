"""Finding cameras, sampling their frames and decoding them."""

from mcmot.footage.pixels import read_pixels

__all__ = ["read_pixels"]
