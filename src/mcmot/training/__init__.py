"""Fine-tuning the detector and the ReID network on labelled footage."""

import mcmot.models  # noqa: F401  # It keeps ultralytics off the network, so it is imported first.
