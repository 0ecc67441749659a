from user_errors import UserError


class CollaborationError(UserError):
    """A run can't go on. The message names the cause and the remedy."""


class ReplyFailed(Exception):
    """An agent gave no usable reply. Its dialogue is recorded as failed, and makes no update."""


def is_overload(failure: str) -> bool:
    """Return whether a failure's message is one that a working server gives under a heavy load."""
    return " is busy" in failure or "No reply came within" in failure
