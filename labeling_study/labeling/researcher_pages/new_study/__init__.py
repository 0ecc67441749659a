"""Make a study in the browser: from items and their saved predictions, or from a bundle."""
