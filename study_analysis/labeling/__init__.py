"""The analysis of a labeling study, after Zhang et al. (2024)."""
