"""Match a query against names and synonyms. `static/labeling/search.js` applies the same rules."""

import re
import unicodedata
from collections.abc import Iterable, Sequence


def normalise(text: str) -> str:
    """Lower-case words with single spaces, and no accents or punctuation."""
    bare = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).lower())
    return " ".join(re.findall(r"[^\W_]+", bare))


def terms_of(name: str, synonyms: Iterable[str]) -> list[str]:
    """What a node can be found by: its name first, then its synonyms."""
    return list(dict.fromkeys(normalise(term) for term in (name, *synonyms)))


def _closeness(query: str, term: str) -> int | None:
    if term == query:
        return 0
    if f" {query} " in f" {term} ":
        return 1
    if all(f" {word}" in f" {term}" for word in query.split()):
        return 2
    if query.replace(" ", "") in term.replace(" ", ""):
        return 3
    return None


def rank(query: str, terms: Sequence[Sequence[str]]) -> list[int]:
    """The positions of the nodes that match, best first.

    A whole term beats whole words, which beat the starts of words, which beat any other part of a
    term. Within each, a name beats a synonym and a short term beats a long one.
    """
    query = normalise(query)
    if not query:
        return []
    matches = []
    for position, node_terms in enumerate(terms):
        keys = [
            (closeness, place > 0, len(term), position)
            for place, term in enumerate(node_terms)
            if (closeness := _closeness(query, term)) is not None
        ]
        if keys:
            matches.append(min(keys))
    return [key[-1] for key in sorted(matches)]
