"""What participants did: the export, quality flags, and the coding of strategies."""
