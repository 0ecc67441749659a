class StudyError(Exception):
    """A problem that the researcher can put right. The message says where it is and what to do."""
