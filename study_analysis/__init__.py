"""Exported CSV files to estimates, figures and a report."""
