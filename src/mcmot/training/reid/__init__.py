"""Training the ReID network."""
