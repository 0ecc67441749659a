"""Measurements that stand in docs/measurements.md. Run one with `python -m benchmarks.NAME`."""
