"""A study's data as CSV files, with a codebook."""
