"""Timings. Each command is a module: `python -m benchmarks.speed`, and so on."""
