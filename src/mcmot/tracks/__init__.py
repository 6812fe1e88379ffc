"""The tracks folder that `track` and `run` write."""
