"""The few sentences that differ between kinds of item by more than their noun.

Any other sentence is written once, with `[item]` where the noun goes.
"""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext


def title_for(noun: str) -> str:
    picture, text = gettext_noop("Image labeling study"), gettext_noop("Text labeling study")
    return {"picture": picture, "text": text}.get(noun, gettext_noop("Labeling study"))


def search_hint_for(noun: str) -> str:
    return {"picture": _("Type what you see")}.get(noun, _("Type a label"))


def task_for(noun: str, count: int) -> str:
    # Stored protocols have the plural even for one picture.
    look = ngettext(
        "You will look at %(count)s [item]s and choose the best label for each.",
        "You will look at %(count)s [item]s and choose the best label for each.",
        count,
    )
    read = ngettext(
        "You will read %(count)s text and choose the best label for it.",
        "You will read %(count)s texts and choose the best label for each.",
        count,
    )
    return {"text": read}.get(noun, look) % {"count": count}
