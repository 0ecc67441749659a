from user_errors import UserError


class StudyError(UserError):
    """A problem that the researcher can put right. The message says where it is and what to do."""
