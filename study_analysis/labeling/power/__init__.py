"""Find the sample size for a study, from its design or from its pilot."""
