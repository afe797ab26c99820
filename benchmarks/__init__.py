"""Measurements of fastcb. `asv`, `peers` and `quality` all play the problems of `workloads`."""
