"""The labeling task's pages in the console."""
