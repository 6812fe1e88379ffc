"""Fine-tuning the detector."""
