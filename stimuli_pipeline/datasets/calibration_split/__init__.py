"""Split the items into those that calibrate and those held out, keeping copies together."""
