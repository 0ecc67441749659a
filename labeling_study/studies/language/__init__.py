"""The language of a participant's pages: its sentences, plurals, numbers and money."""
