"""A small study that needs no photos of your own."""
