class AnalysisError(Exception):
    """An export can't be analysed. The message names the place and the remedy."""
