from user_errors import UserError


class CollaborationError(UserError):
    """A run can't go on. The message names the cause and the remedy."""


class ReplyFailed(Exception):
    """An agent gave no usable reply. Its dialogue is recorded as failed, and makes no update."""


class ServerBusy(CollaborationError):
    """A model's server kept turning requests away, as one that works does under a heavy load."""


class ReplyLate(ReplyFailed):
    """A model's server was too slow to reply, as one that works is under a heavy load."""
