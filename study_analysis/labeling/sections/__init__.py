"""The sections of a labeling study's report."""
