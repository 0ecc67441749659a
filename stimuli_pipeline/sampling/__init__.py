"""Calibrate, measure the held-out items, and sample the candidates from them."""
