"""Measurements that stand in docs/measurements.md. Run one with `python -m benchmarks.NAME`."""

import os

os.environ["LABELING_STUDY_SEED"] = "0"
