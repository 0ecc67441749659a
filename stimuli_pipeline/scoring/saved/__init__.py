"""Read the scores that a researcher saved, in place of running a model."""
