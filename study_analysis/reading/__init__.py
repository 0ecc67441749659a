"""Read and check the files that every export has."""
