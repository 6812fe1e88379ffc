"""The check and the adaptation of the detector: accuracy, harm and cost."""
