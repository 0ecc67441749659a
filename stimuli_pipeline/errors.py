"""The pipeline's error, and the ways in which its messages list things."""

import shlex
from collections.abc import Collection, Sequence
from itertools import islice

from user_errors import UserError, phrase

MAX_LISTED = 50


class PipelineError(UserError, ValueError):
    """Something that the user can put right. The message names the place and the remedy."""


def bullets(problems: Sequence[str]) -> str:
    """List one problem to a line, for a message that reports them all at once."""
    lines = [f"  {problem}" for problem in problems[:MAX_LISTED]]
    if len(problems) > MAX_LISTED:
        lines.append(f"  … and {len(problems) - MAX_LISTED:,} more")
    return "\n".join(lines)


def first_few(names: Collection[str], count: int = 5) -> str:
    """List the first few names in quotes, and say how many more there are."""
    more = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(f'"{name}"' for name in islice(names, count)) + more


def name_the_scores(purpose: str, headings: Sequence[str]) -> str:
    """Return the remedy of naming the columns of scores in this order."""
    listed = ",".join(f'"{heading}"' if "," in heading else heading for heading in headings)
    page = "{purpose}, write this under {--columns scores=}: {listed}"
    values = {"purpose": purpose, "listed": listed, "option": shlex.quote(f"scores={listed}")}
    return phrase("{purpose}, add --columns {option}", page, **values)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
