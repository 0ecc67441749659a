from collections.abc import Sequence

MAX_LISTED = 50


class PipelineError(ValueError):
    """Something that the user can put right. The message names the place and the remedy."""


def bullets(problems: Sequence[str]) -> str:
    """One problem to a line, for a message that reports them all at once."""
    lines = [f"  {problem}" for problem in problems[:MAX_LISTED]]
    if len(problems) > MAX_LISTED:
        lines.append(f"  … and {len(problems) - MAX_LISTED:,} more")
    return "\n".join(lines)
