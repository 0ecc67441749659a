"""Estimate with 95% intervals, by MCMC or by the bootstrap."""
