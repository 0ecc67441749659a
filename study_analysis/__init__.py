"""Turn exported CSV files into estimates, figures and a report."""
