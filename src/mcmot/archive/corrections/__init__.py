"""Corrections by hand: finding the boxes that they name, changing the tracks, and keeping both in a tracks folder."""
