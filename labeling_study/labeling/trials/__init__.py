"""The trials that a participant is dealt, their pages, and the API that saves answers."""
