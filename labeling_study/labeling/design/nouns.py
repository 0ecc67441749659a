"""The few sentences that differ between kinds of item by more than their noun.

Any other sentence is written once, with `[item]` where the noun goes.
"""

from collections.abc import Callable
from typing import NamedTuple

from django.utils.translation import gettext_noop, ngettext


class Wording(NamedTuple):
    title: str
    search_hint: str
    overview: Callable[[int], str]


def _look(count: int) -> str:
    # Stored protocols have the plural even for one picture.
    return ngettext(
        "You will look at %(count)s [item]s and choose the best label for each.",
        "You will look at %(count)s [item]s and choose the best label for each.",
        count,
    )


def _read(count: int) -> str:
    return ngettext(
        "You will read %(count)s text and choose the best label for it.",
        "You will read %(count)s texts and choose the best label for each.",
        count,
    )


_WORDINGS = {
    "picture": Wording(
        gettext_noop("Image labeling study"), gettext_noop("Type what you see"), _look
    ),
    "text": Wording(gettext_noop("Text labeling study"), gettext_noop("Type a label"), _read),
}
_OTHER = Wording(gettext_noop("Labeling study"), gettext_noop("Type a label"), _look)


def wording_for(noun: str) -> Wording:
    return _WORDINGS.get(noun, _OTHER)
