"""The image-labeling task of Zhang, Chatzimparmpas, Kamali and Hullman (2024)."""
