from user_errors import UserError


class AnalysisError(UserError):
    """An export can't be analysed. The message names the place and the remedy."""
