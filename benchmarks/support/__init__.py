"""Tables, timing and load that the benchmarks share."""
