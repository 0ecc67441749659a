"""What participants did: the export and quality flags."""
