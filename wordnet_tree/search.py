"""Search the labels. The trial page's `matching.js` applies the same rules to the same index.

All scores are whole numbers, so that the two can't round differently.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from wordnet_tree.nodes import Node

RULES: dict[str, Any] = {
    # How well a typed word fits a word of the index, in percent.
    "fit": {"same": 100, "plural": 97, "start": 70, "typo": 65, "part": 40},
    # The weight of a matching word, by where in the node it is.
    "worth": {"name": 100, "synonym": 88, "category": 55, "definition": 45},
    # Bonuses. whole: the query is a term. member: it is the term of a category above. all: its
    # several words are all found. head: its last word ends a term, as "ball" ends "golf ball".
    "bonus": {"whole": 20_000, "member": 11_000, "all": 5_000, "head": 2_000},
    # A result is kept if it scores at least `floor`, or `share` percent of the best.
    "keep": {"floor": 4_000, "share": 50},
    "max_words": 8,
    "filler": [
        *("a", "an", "and", "at", "for", "in", "kind", "of", "on", "or", "some", "that", "the"),
        *("thing", "to", "type", "with"),
    ],
    "endings": [
        *(["s", ""], ["es", ""], ["ies", "y"], ["ves", "f"], ["ves", "fe"], ["men", "man"]),
        *(["ice", "ouse"], ["eese", "oose"], ["gi", "gus"], ["oxen", "ox"]),
    ],
}
FIT, WORTH, BONUS = RULES["fit"], RULES["worth"], RULES["bonus"]


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case, without accents or punctuation."""
    bare = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).lower())
    return re.findall(r"[^\W_]+", bare)


def _meaningful(words: list[str]) -> list[str]:
    return [word for word in words if word not in RULES["filler"]] or words


def index_entry(node: Node) -> dict[str, Any]:
    """Return a node's entry: `terms` are its name and synonyms, and `words` its definition's."""
    spellings = (node.name, re.sub(r" \(.*\)$", "", node.name), *node.synonyms, *node.everyday)
    terms = dict.fromkeys(" ".join(_meaningful(words_of(text))) for text in spellings)
    return {
        "name": node.name,
        "parent": node.parent,
        "label": node.label,
        "synonyms": node.synonyms,
        "definition": node.definition,
        "terms": [term.split() for term in terms if term],
        "words": sorted(set(words_of(node.definition)) - set(RULES["filler"])),
    }


def _is_plural_of(plural: str, singular: str) -> bool:
    return len(singular) > 1 and any(
        plural.endswith(ending) and plural[: -len(ending)] + stem == singular
        for ending, stem in RULES["endings"]
    )


def _same_word(typed: str, word: str) -> int:
    if typed == word:
        return FIT["same"]
    if typed[0] == word[0] and (_is_plural_of(typed, word) or _is_plural_of(word, typed)):
        return FIT["plural"]
    return 0


def _within_edits(a: str, b: str, edits: int) -> bool:
    """Return whether a few edits turn a into b. An edit adds, drops, changes or swaps letters."""
    if abs(len(a) - len(b)) > edits:
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if not a or not b:
        return True
    return edits > 0 and (
        _within_edits(a[1:], b[1:], edits - 1)
        or _within_edits(a[1:], b, edits - 1)
        or _within_edits(a, b[1:], edits - 1)
        or (a[:2] == b[1::-1] and _within_edits(a[2:], b[2:], edits - 1))
    )


def _is_typo(typed: str, word: str) -> bool:
    edits = 2 if len(typed) >= 7 else 1
    return len(typed) >= 4 and (
        _within_edits(typed, word, edits)
        or (len(typed) >= 6 and _within_edits(typed, word[: len(typed)], 1))
        or (typed.endswith("s") and len(typed) >= 5 and _within_edits(typed[:-1], word, edits))
    )


class Search:
    """Searches index entries, in which each parent comes before its children."""

    def __init__(self, entries: Sequence[dict[str, Any]]) -> None:
        self._entries = entries
        self._term_words = {word for entry in entries for term in entry["terms"] for word in term}
        self._all_words = self._term_words.union(*(entry["words"] for entry in entries))

    def plain(self, query: str) -> list[int]:
        """Return the nodes whose name holds the query, in order of name, as in the paper."""
        part = " ".join(query.lower().split())
        names = [(entry["name"].lower(), place) for place, entry in enumerate(self._entries)]
        return [place for name, place in sorted(names[1:]) if part and part in name]

    def ranked(self, query: str) -> list[int]:
        """Return the nodes that match, best first."""
        typed = _meaningful(words_of(query))[: RULES["max_words"]]
        if not typed:
            return []
        fits = [self._fits(word) for word in typed]
        # What each node's children inherit: the worth of each typed word, and a bonus.
        inheritance: list[tuple[list[int], int]] = [([0] * len(typed), 0)]
        scores = {}
        for place, entry in enumerate(self._entries[1:], start=1):
            above, membership = inheritance[entry["parent"]]
            named, bonus, whole = self._match_terms(entry["terms"], typed, fits)
            worths = [
                max(own, inherited, WORTH["definition"] * _best_exact(fit, entry["words"]))
                for own, inherited, fit in zip(named, above, fits, strict=True)
            ]
            bonus += BONUS["all"] * (len(typed) > 1 and all(worths))
            scores[place] = sum(worths) // len(typed) + bonus + membership
            # Members inherit only exact matches, or "car" would find every carnivore.
            exact = 0 if whole else WORTH["synonym"] * FIT["plural"]
            for_members = [
                max((own >= exact) * own * WORTH["category"] // 100, inherited * 95 // 100)
                for own, inherited in zip(named, above, strict=True)
            ]
            member_bonus = max(BONUS["member"] * whole // 100, membership * 98 // 100)
            inheritance.append((for_members, member_bonus))
        best, keep = max(scores.values(), default=0), RULES["keep"]
        cutoff = max(1, min(keep["floor"], best * keep["share"] // 100))
        return sorted((p for p in scores if scores[p] >= cutoff), key=lambda p: (-scores[p], p))

    def _fits(self, typed: str) -> dict[str, int]:
        fits = {word: fit for word in self._all_words if (fit := _same_word(typed, word))}
        is_known = not fits.keys().isdisjoint(self._term_words)
        for word in self._term_words - fits.keys():
            if word.startswith(typed):
                fits[word] = FIT["start"]
            elif not is_known and _is_typo(typed, word):
                fits[word] = FIT["typo"]
            elif len(typed) >= 4 and typed in word:
                fits[word] = FIT["part"]
        return fits

    @staticmethod
    def _match_terms(
        terms: list[list[str]], typed: list[str], fits: list[dict[str, int]]
    ) -> tuple[list[int], int, int]:
        """Return each typed word's worth, the best term's bonus, and the fit of a whole term."""
        named, bonus, best_whole, joined = [0] * len(typed), 0, 0, "".join(typed)
        for place, term in enumerate(terms):
            # Most terms share no word and no first letter with the query, and can't match.
            if term[0][0] != joined[0] and all(fit.keys().isdisjoint(term) for fit in fits):
                continue
            worth = WORTH["synonym" if place else "name"]
            found = [max(fit.get(word, 0) for word in term) for fit in fits]
            covered = [max(fit.get(word, 0) for fit in fits) for word in term]
            # "hotdog" is "hot dog", and "cell phone" is "cellphone".
            spelt = "".join(term)
            run_together = _same_word(joined, spelt) or FIT["start"] * spelt.startswith(joined)
            if run_together > min(found):
                found, covered = [run_together] * len(typed), [run_together] * len(term)
            if not any(found):
                continue
            whole = min(*found, *covered)
            # A term that only starts with the query, or contains it, is not matched whole.
            whole = 0 if whole in (FIT["start"], FIT["part"]) else whole
            overlap = sum(found) // len(found) * (sum(covered) // len(covered)) // 100
            head = BONUS["head"] * fits[-1].get(term[-1], 0) // 100
            bonus = max(bonus, worth * overlap + head + BONUS["whole"] * whole * worth // 10_000)
            named = [max(best, worth * fit) for best, fit in zip(named, found, strict=True)]
            best_whole = max(best_whole, whole)
        return named, bonus, best_whole


def _best_exact(fits: dict[str, int], words: list[str]) -> int:
    best = max(map(fits.__getitem__, fits.keys() & words), default=0)
    return best if best >= FIT["plural"] else 0
