"""The simulated diagnosis experiment (6.1), on the patients of DDXPlus."""
