"""The pages that a participant goes through, and the events that those pages log."""
