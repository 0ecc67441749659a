"""Write a table as a LaTeX float for a two-column paper. It needs only the booktabs package."""

import textwrap
from collections.abc import Iterator, Sequence

# About this many small characters fit across a column and across a page, and lines down a page.
COLUMN, PAGE, LINES = 60, 128, 54
_GREEK = {"α": "alpha", "δ": "delta", "ε": "varepsilon", "η": "eta", "λ": "lambda", "τ": "tau"}
_SIGNS = {"×": "times", "÷": "div", "≤": "leq", "≥": "geq", "→": "rightarrow", "\\": "backslash"}
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"$\\{name}$" for sign, name in (_GREEK | _SIGNS).items()}
    | {sign: f"${sign}$" for sign in "<>|"}
    # After the end of a row, a bracket or a star would be read as an option.
    | {sign: f"{{{sign}}}" for sign in "[*"}
    | {"−": "$-$", "′": "$'$", "~": r"\~{}", "^": r"\^{}", '"': "''", "\n": " "}
)
Cell = list[str]


def latex_table(
    name: str, caption: str, rows: Sequence[Sequence[str]], keys: int, words: int
) -> bytes:
    """Return the floats of a table whose first row has the headings.

    The first `keys` columns head the rows, and they and the next `words` are aligned left. A table
    that is wider than a column spans the page, and one that is larger than a page is continued.
    """
    body = [[textwrap.wrap(cell, 32) for cell in row] for row in rows[1:]]
    widths = [
        max([6, *map(len, heading.split()), *(len(line) for row in body for line in row[n])])
        for n, heading in enumerate(rows[0])
    ]
    headings = [textwrap.wrap(text, width) for text, width in zip(rows[0], widths, strict=True)]
    rooms = [width + 2 for width in widths]
    kind = "table" if sum(rooms) <= COLUMN else "table*"
    lines: list[str] = []
    for down in _runs([max(map(len, row)) for row in body], LINES):
        for across in _runs(rooms[keys:], PAGE - sum(rooms[:keys])):
            places = [*range(keys), *(keys + place for place in across)]
            sides = ["l" if place < keys + words else "r" for place in places]
            first, *others = ([row[p] for p in places] for row in (headings, *body))
            title = "Continued." if lines else caption.translate(_ESCAPES)
            lines += [
                rf"\begin{{{kind}}}",
                rf"\caption{{{title}}}" + ("" if lines else rf"\label{{tab:{name}}}"),
                r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}",
                r"\toprule",
                _row(first, sides, "b"),
                r"\midrule",
                *(_row(others[place], sides, "t") for place in down),
                r"\bottomrule",
                r"\end{tabular}",
                rf"\end{{{kind}}}",
            ]
    return "\n".join([*lines, ""]).encode()


def _runs(sizes: Sequence[int], room: int) -> Iterator[list[int]]:
    """Yield the places of some sizes, in runs that each fit the room."""
    run: list[int] = []
    for place, size in enumerate(sizes):
        if run and size + sum(sizes[p] for p in run) > room:
            yield run
            run = []
        run.append(place)
    yield run


def _row(cells: Sequence[Cell], sides: Sequence[str], anchor: str) -> str:
    texts = []
    for lines, side in zip(cells, sides, strict=True):
        text = r" \\ ".join(line.translate(_ESCAPES) for line in lines)
        box = rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
        texts.append(box if lines[1:] else text)
    return " & ".join(texts) + r" \\"
