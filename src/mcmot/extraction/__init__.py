"""Pixels to shards: the work on one shard, which needs no Ray, and the Ray Data job over many."""
