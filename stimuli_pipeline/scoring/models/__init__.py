"""Load a classifier with its weights and preprocessing, and run it on crops."""
