"""The simulated diagnosis experiment (the paper's section 6.1), on the patients of DDXPlus."""
