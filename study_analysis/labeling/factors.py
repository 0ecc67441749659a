"""Decide which factors a study has, and which of them its data can fill with answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from spreadsheets import Sheet, plain_heading
from study_analysis.errors import AnalysisError
from study_analysis.reading import columns
from study_analysis.reading.description import Description

PAPER = {"shift": ["in", "out"], "difficulty": ["easy", "hard"], "size": ["small", "large"]}
MAX_CELLS, MIN_ANSWERS_PER_CELL = 256, 5
ALL, EMPTY, PHASE = "all", "(empty)", "phase"
# A factor is a column of estimates.csv and contrasts.csv, so it can't be named as their others are.
RESERVED = {"outcome", "condition", "reference", "estimate", "low", "high", "n", "r_hat", "ess"}
RESERVED |= {"q025", "q975", "data", "participant", "correct"}


def column_of(factor: str) -> str:
    """Return the column that holds a factor's levels. Its own column may hold numbers."""
    return f"factor {factor}"


@dataclass(frozen=True)
class Factors:
    """A study's factors, each with its levels in order, or with none if the data must tell.

    `wanted` are those for the models' cells, and `required` those that no lack of data removes.
    """

    levels: Mapping[str, Sequence[str]]
    wanted: Sequence[str]
    required: Sequence[str]

    @property
    def fields(self) -> dict[str, columns.Field]:
        free = columns.TEXT_OR_EMPTY
        found = {name: columns.one_of(*own) if own else free for name, own in self.levels.items()}
        return {name: f if name in self.wanted else f.optional for name, f in found.items()}

    def categories(self, name: str, values: "pd.Series[str]") -> "pd.Series[str]":
        texts = values.map(lambda v: v if isinstance(v, str) else f"{v:g}", na_action="ignore")
        return in_order(texts, self.levels.get(name) or PAPER.get(name, []))

    def with_phases(self, names: Sequence[str]) -> "Factors":
        """Return these factors, with the phase as the first."""
        wanted, required = ([*dict.fromkeys([PHASE, *old])] for old in (self.wanted, self.required))
        return Factors({PHASE: names, **self.levels}, wanted, required)

    def crossed(self, answers: pd.DataFrame) -> list[str]:
        """Return the factors that can be crossed with the condition, and leave enough answers."""

        def cells(names: Sequence[str]) -> int:
            return answers.groupby(["condition", *map(column_of, names)], observed=True).ngroups

        kept = list(self.required)
        if cells(kept) > MAX_CELLS:
            raise AnalysisError(
                f"The conditions and {', '.join(kept)} make {cells(kept):,} cells, and the limit "
                f"is {MAX_CELLS}. Give --by fewer columns, or columns with fewer levels."
            )
        limit = min(MAX_CELLS, len(answers) / MIN_ANSWERS_PER_CELL)
        for name in self.wanted:
            if name not in kept and cells([*kept, name]) <= max(limit, cells(kept)):
                kept.append(name)
        return [name for name in self.wanted if name in kept]


def choose_factors(
    sheet: Sheet, description: Description, is_stratified: bool, by: Sequence[str]
) -> Factors:
    """Return the factors of `by`, or of study.json, or the paper's if their columns are there."""
    levels: dict[str, list[str]] = description.factors | description.recorded
    is_paper = is_stratified and all(sheet.column(name) is not None for name in PAPER)
    if by:
        known = {plain_heading(name): name for name in (*sheet.headings, *PAPER, *levels)}
        names = list(dict.fromkeys(known.get(plain_heading(name), name) for name in by))
        unlisted = [*names, *PAPER] if is_paper else names
        factors = Factors({name: [] for name in unlisted} | levels, names, names)
    elif is_paper:
        # The paper's model pools the corruptions.
        others = [name for name in levels if name not in (*PAPER, "corruption")]
        factors = Factors(PAPER | levels | PAPER, [*PAPER, *others], list(PAPER))
    else:
        factors = Factors(levels, list(levels), [])
    for name in factors.wanted:
        if name.lower() in RESERVED:
            raise AnalysisError(
                f'"{name}" can\'t be a factor, because the results use that name. Copy its column '
                "under another heading, and name that with --by."
            )
    return factors


def in_order(values: "pd.Series[str]", known: Sequence[str]) -> "pd.Series[str]":
    """Return ordered categories: the known names, numbers, then words.

    All spellings of one `plain_name` become the known one, or else the first.
    """
    values = values.astype(object).fillna(EMPTY)
    spelling = {columns.plain_name(name): name for name in reversed([*known, *values.unique()])}
    chosen = {n: n if n in known else spelling[columns.plain_name(n)] for n in values.unique()}
    others = sorted({*chosen.values()} - {*known}, key=str.lower)
    numbers = pd.to_numeric(pd.Series([name.replace(",", ".") for name in others]), errors="coerce")
    others = [others[place] for place in numbers.sort_values(kind="stable").index]
    return values.map(chosen).astype(pd.CategoricalDtype([*known, *others], ordered=True))
