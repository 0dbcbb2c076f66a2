"""Benchmarks that print the tables of docs/performance.md, accuracy.md and models.md."""
