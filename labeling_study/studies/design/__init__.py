"""A study's settings and protocol, and how it is opened, changed, closed and copied."""
