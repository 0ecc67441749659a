"""Calibrate, sort the held-out pictures into strata, and sample candidates from each."""
