"""The problems that the benchmarks play: drawn for speed or for regret, or read from files."""
