"""The trials that a participant is dealt, their guesses, and the AI's replies."""
