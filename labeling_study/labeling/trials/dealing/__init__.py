"""Deal a newcomer's trials, so that each stimulus is used equally often within a condition."""
