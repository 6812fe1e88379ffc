"""`buffer`, the paper's method: appearance alone, with a threshold and a buffer size for each camera."""

from mcmot.tracking.buffer.across import link_cameras
from mcmot.tracking.buffer.within import track_camera

__all__ = ["link_cameras", "track_camera"]
