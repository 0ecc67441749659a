"""The shape-counting task: people and an AI count together, with guaranteed error rates."""
