"""A labeling study's settings, conditions and bundle, and the review of its stimuli."""
