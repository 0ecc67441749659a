"""What participants did: the export, quality flags, and each arm's error rates."""
