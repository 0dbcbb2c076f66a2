"""Real servers and real genretag processes on loopback, for the tests and the benchmarks."""
