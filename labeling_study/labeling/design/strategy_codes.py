"""The codes for participants' strategies that a new study starts with."""

# The 18 open codes of Zhang et al. (2024), Table S3. The descriptions are in our words.
# fmt: off
PAPER_CODES = (
    ("Uninformative", "Says nothing of how they worked."),
    ("Human–AI comparison", "Weighs their own answer against the predictions."),
    ("Human knowledge", "Goes only by their own intuition or experience."),
    ("Human knowledge first, AI advice second", "Forms a view, and then looks at the predictions."),
    ("AI advice first, human confirms second", "Starts from the predictions, and checks them."),
    ("AI advice when hard", "Turns to the predictions only for difficult pictures."),
    ("Trust AI predictions", "Has confidence in the predictions."),
    ("Trust AI ranking or confidence", "Relies on the first labels, or on a high score."),
    ("Top prediction fallacy", "Expects the truth near the top, but thinks the first label wrong."),
    ("Disappointed at AI", "Is dissatisfied with the predictions, or distrusts them."),
    ("Search", "Searches, without saying how."),
    ("Search by dropdown", "Types, and picks from the dropdown."),
    ("Search by keyword", "Opens the tree on what they typed."),
    ("Search by AI label", "Opens the tree from a prediction."),
    ("Search the hierarchy network", "Expands, collapses and moves through the tree."),
    ("Elimination", "Rules options out."),
    ("Representative images", "Compares the stimulus with the label pictures."),
    ("Colour and surroundings", "Goes by colour, shape, size, or what is around the object."),
)
# fmt: on
