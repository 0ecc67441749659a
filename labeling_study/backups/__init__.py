"""Back up a running server's data to one zip, and restore it."""
