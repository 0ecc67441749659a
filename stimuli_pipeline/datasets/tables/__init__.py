"""Read the files that describe items: their classes, labels, texts, factors and notes."""
