"""Ray nodes and an S3 server on one machine, cut off from every network, for the cluster tests and benchmarks."""
