"""From labelled photos to a bundle of stimuli."""
