class StudyError(Exception):
    """Something that the researcher can put right. The message names the place and the remedy."""
