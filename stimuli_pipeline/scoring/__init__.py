"""Get logits for each picture, from a model that is run or from saved predictions."""
