from collections.abc import Sequence

MOST_LISTED = 50


class PipelineError(ValueError):
    """Something that the user can put right. The message names the place and the remedy."""


def bullets(problems: Sequence[str]) -> str:
    """One problem to a line, for a message that reports them all at once."""
    lines = [f"  {problem}" for problem in problems[:MOST_LISTED]]
    if len(problems) > MOST_LISTED:
        lines.append(f"  … and {len(problems) - MOST_LISTED:,} more")
    return "\n".join(lines)
