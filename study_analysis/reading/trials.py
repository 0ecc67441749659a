"""Read a table of trials, which may be another tool's: with other headings, and other rows."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import numpy as np
import pandas as pd

from spreadsheets import Sheet, plain_heading
from study_analysis.errors import AnalysisError
from study_analysis.reading import columns

LABELS = ("true_label", "chosen_label", "top1_label", "first_label")
_SIGNS: dict[str, Any] = {"!=": ne, ">=": ge, "<=": le, "=": eq, ">": gt, "<": lt}
# Headings that a refusal suggests, without their spaces and in small letters.
_LIKELY = {
    "participant": r"(participant|subj(ect)?|worker|user|prolific|run).*|[up]id|id",
    "condition": r".*(condition|group|method|treatment|arm|cond)",
    "correct": r"(is)?correct(ness)?|.*\.corr|right|acc(uracy)?",
}
_WANTED = {"participant": ["p1", "p1"], "condition": ["alone", "alone"], "correct": ["1", "0"]}
_TRIAL = r"trial(n|no|nr|num|number|id|index)?|.*\.thisn"
_PRACTICE = r"practi[cs]e|warm.?up|tutorial"
# The most values that a column has if it tells kinds of row apart.
MAX_KINDS = 30


@dataclass(frozen=True)
class Trials:
    """A path or a data frame, with the options --columns, --where, --by and --crossed."""

    source: Any
    headings: Mapping[str, str] = field(default_factory=dict)
    where: Sequence[str] = ()
    by: Sequence[str] = ()
    crossed: Sequence[str] = ()

    def open(self, fields: Mapping[str, columns.Field]) -> Sheet:
        if unknown := [name for name in self.headings if name not in fields]:
            raise AnalysisError(f"--columns names {', '.join(fields)}, and not {unknown[0]}.")
        return columns.open_sheet(self.source, self._with_headings(fields))

    def read(
        self, sheet: Sheet, fields: Mapping[str, columns.Field], is_ours: bool
    ) -> pd.DataFrame:
        """Return the rows that --where keeps. An export that `is_ours` has only answers."""
        fields = self._with_headings(fields)
        needed = [n for n in fields if fields[n].is_required or n in self.headings]
        if missing := [n for n in needed if sheet.column(fields[n].heading) is None]:
            option = shlex.join(f"{name}={_likely(sheet, name)}" for name in missing)
            remedy = f"Name the right columns, as with --columns {option}"
            raise sheet.lacks([fields[name].heading for name in missing], _WANTED, remedy)
        for name in ("participant", "condition", *LABELS):
            # These are no prose, so a line break in one is refused.
            sheet.cells(sheet.column(self.headings.get(name) or name))
        cells = columns.cells_of(sheet, fields)
        cells = cells[cells.index.isin(self._kept(sheet))]
        if len(cells) and not is_ours:
            others = {h: sheet.texts(place) for place, h in enumerate(sheet.headings)}
            rows = pd.DataFrame(others, sheet.lines).loc[cells.index]
            if "scored" not in cells:
                self._refuse_practice(sheet.name, rows, cells["participant"])
            if self.headings.get("trial") != "":
                self._refuse_repeats(sheet.name, rows, cells)
            _refuse_lookalikes(sheet.name, "conditions", cells["condition"].unique())
            cells = _with_numbered_labels(sheet.name, cells)
        cells.attrs["is_foreign"] = not is_ours
        return columns.parse_table(cells, fields)

    def _with_headings(self, fields: Mapping[str, columns.Field]) -> dict[str, columns.Field]:
        """Return the fields with their headings. An empty heading turns an optional field off."""
        return {
            name: replace(own, heading=self.headings.get(name) or name)
            for name, own in fields.items()
            if own.is_required or self.headings.get(name) != ""
        }

    def _rule(self, text: str) -> tuple[str, str, str]:
        """Return the heading, the sign and the value of a rule such as accuracy>0.5."""
        if not (found := re.fullmatch(f"(.+?)({'|'.join(_SIGNS)})(.*)", text)):
            raise AnalysisError(f'--where takes COLUMN=VALUE, as in practice=false, not "{text}".')
        column, sign, value = map(str.strip, found.groups())
        return self.headings.get(column) or column, sign, value

    def _kept(self, sheet: Sheet) -> list[int]:
        """Return the lines that meet every rule. Of several values for one column, any will do."""
        met: dict[object, Any] = {}
        for column, sign, value in map(self._rule, self.where):
            if (place := sheet.column(column)) is None:
                raise sheet.lacks([column], {column: [value]}, "Correct --where.")
            cells, wanted = np.array([*map(_plain, sheet.texts(place))], object), _plain(value)
            if sign in ("=", "!="):
                meets = _SIGNS[sign](cells, wanted)
            elif isinstance(wanted, float):
                meets = _SIGNS[sign](sheet.numbers([place])[:, 0], wanted)
            else:
                raise AnalysisError(f'--where {column}{sign} needs a number, and not "{value}".')
            if not meets.any():
                found = '", "'.join([*dict.fromkeys(sheet.texts(place))][:10])
                raise AnalysisError(
                    f'No row of {sheet.name} has {column}{sign}{value}. It has "{found}".'
                )
            key = place if sign == "=" else (place, sign, value)
            met[key] = meets | met.get(key, False)
        is_kept = np.all([np.ones(len(sheet.lines), bool), *met.values()], axis=0)
        if met and not is_kept.any():
            raise AnalysisError(f"No row of {sheet.name} meets all of --where. Give fewer rules.")
        return np.compress(is_kept, sheet.lines).tolist()

    def _refuse_practice(self, name: str, rows: pd.DataFrame, people: "pd.Series[str]") -> None:
        """Stop if a column marks some of a person's rows as practice, unless --where names it."""
        settled = {plain_heading(self._rule(text)[0]) for text in self.where}
        for heading, cells in rows.items():
            values, plain = cells.unique().tolist(), plain_heading(str(heading))
            if plain in settled or len(values) > MAX_KINDS:
                continue
            marks = _practice_marks(plain, values)
            if marks and (cells.isin(marks).groupby(people).nunique() > 1).any():
                without = shlex.join(f"{heading}!={mark}" for mark in marks)
                raise AnalysisError(
                    f'In {name}, "{heading}" marks {cells.isin(marks).sum():,} rows as practice. '
                    f"To leave them out, add --where {without}\n"
                    f"To keep them, add --where {shlex.join(f'{heading}={v}' for v in values)}"
                )

    def _refuse_repeats(self, name: str, rows: pd.DataFrame, cells: pd.DataFrame) -> None:
        """Stop if a trial has several rows, and offer the column that tells them apart."""
        numbered = [h for h in rows if re.fullmatch(_TRIAL, plain_heading(str(h)))]
        # The columns of `key` tell one trial from another.
        if "trial" in cells:
            key, allowed_share = cells[["participant", "trial"]], 0.0
        elif numbered:
            parts = cells[["participant", "condition"]], rows[numbered]
            key, allowed_share = pd.concat(parts, axis=1, ignore_index=True), 0.0
        elif "stimulus" in cells:
            # Without trial numbers, a few stimuli may have been shown again on purpose.
            key, allowed_share = cells[["participant", "condition", "stimulus"]], 0.5
        else:
            return
        if (is_repeat := key.duplicated(keep=False)).mean() <= allowed_share:
            return
        first, second, *_ = key.index[(key == key[is_repeat].iloc[0]).all(axis=1)]
        raise AnalysisError(
            f"{name} has several rows for one trial, as on lines {first} and {second}. Delete the "
            "spare ones, or keep only the answers, as with --where "
            f"{shlex.quote(_rule_for_answers(rows, key, cells['correct']))}\n"
            "If every row is an answer of its own, add --columns trial="
        )


def _rule_for_answers(rows: pd.DataFrame, key: pd.DataFrame, correct: "pd.Series[str]") -> str:
    """Return the --where rule that keeps one row of most trials, with the most right answers."""
    is_right, trials = correct.map(_plain) == 1, len(key.drop_duplicates())
    offers = {
        f"{heading}={value}": is_right[lines].sum()
        for heading in rows
        if rows[heading].nunique() <= MAX_KINDS and not rows[heading].equals(correct)
        for value, lines in rows.groupby(str(heading)).groups.items()
        if len(lines) > 0.8 * trials and not key.loc[lines].duplicated().any()
    }
    return max(offers, key=offers.__getitem__, default="COLUMN=VALUE")


def _practice_marks(heading: str, values: Sequence[str]) -> list[str]:
    """Return the values of a column that mark a row as practice, given its `plain_heading`."""
    is_flag = re.fullmatch(f"(is)?({_PRACTICE}|train(ing)?)(trial|phase|block|round)?", heading)
    may_say_training = is_flag or re.search("phase|block|stage|trialtype", heading)
    word = f"{_PRACTICE}|train" if may_say_training else _PRACTICE
    yes = (1, "y", "t", "x") if is_flag else ()
    return [v for v in values if re.search(f"(?i){word}", v[:40]) or _plain(v) in yes]


def _likely(sheet: Sheet, name: str) -> str:
    found = (h for h in sheet.headings if re.fullmatch(_LIKELY.get(name, name), plain_heading(h)))
    return next(found, "HEADING")


def _plain(cell: str) -> str | float:
    """Return the form that "False", "no", "0" and "0.0" share."""
    text = columns.TRUTH_VALUES.get(cell.lower()) or columns.plain_name(cell)
    return float(text.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", text) else text


def _refuse_lookalikes(file: str, what: str, names: Iterable[str]) -> None:
    """Stop if two names differ only by a last full stop, or by what lies between their words."""
    seen: dict[str, str] = {}
    for name in names:
        bare = re.sub(r"(?<=[^\W\d])[ _-]+(?=\w)|(?<=\w)[.,;:]+$", "", columns.plain_name(name))
        if columns.plain_name(other := seen.setdefault(bare, name)) != columns.plain_name(name):
            raise AnalysisError(
                f'{file} has the {what} "{other}" and "{name}". If they are one, write them alike. '
                "If they are two, give one of them another name."
            )


def _with_numbered_labels(file: str, cells: pd.DataFrame) -> pd.DataFrame:
    """Where labels are names, number them, and keep the names for the report."""
    labels = cells[[name for name in LABELS if name in cells]]
    plain = {cell: columns.plain_name(cell) for cell in pd.unique(labels.to_numpy().ravel())}
    written = {name: cell for cell, name in reversed(plain.items())}
    names = sorted(written.keys() - columns.MISSING)
    if all(re.fullmatch(r"\d+([.,]0+)?", name) for name in names):
        return cells
    _refuse_lookalikes(file, "labels", map(written.__getitem__, names))
    labels = labels.map(plain.__getitem__)
    _refuse_unrelated_labels(file, labels)
    numbers = {name: str(number) for number, name in enumerate(names)}

    def numbered(name: str) -> str:
        return numbers.setdefault(columns.plain_name(name.strip(" '\"")), str(len(numbers)))

    cells = cells.assign(**{str(c): labels[c].map(numbers).fillna("") for c in labels})
    for kind in ("true", "chosen"):
        if f"{kind}_label" in labels and f"{kind}_name" not in cells:
            cells[f"{kind}_name"] = labels[f"{kind}_label"].map(written)
    if "shown_labels" in cells:
        lists = cells["shown_labels"].str.findall(r"[^][,|]+")
        cells["shown_labels"] = [" ".join(map(numbered, shown)) for shown in lists]
    return cells


def _refuse_unrelated_labels(file: str, labels: pd.DataFrame) -> None:
    """Stop if a column writes its labels another way, as 0 and 1 are beside "cat" and "dog"."""
    found = {str(name): {*labels[name]} - columns.MISSING for name in labels}
    usual = found.pop("true_label", set()) | found.pop("chosen_label", set())
    for name, own in found.items():
        if own and usual and own.isdisjoint(usual):
            raise AnalysisError(
                f'In {file}, {name} has labels such as "{min(own)}", and none of the true or '
                f'chosen ones, such as "{min(usual)}". Write them alike. To go without that '
                f"column, add --columns {name}="
            )
