class CollaborationError(Exception):
    """A run can't go on. The message names the cause and the remedy."""


class ReplyFailed(Exception):
    """An agent gave no usable reply. Its dialogue is recorded as failed, and makes no update."""
