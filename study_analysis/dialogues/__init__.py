"""The analysis of multi-round dialogues: simulated diagnosis, and counting with people."""
