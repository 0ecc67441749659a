"""Find the sample size for a study from its pilot."""
