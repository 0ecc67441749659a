"""Find fonts for the names in a figure that are in another script, such as Chinese or Hindi."""

import re
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

DEFAULT = "DejaVu Sans"


def choose_fonts(figure: Figure) -> str:
    """Give a figure's texts the installed fonts that they need, and return a note for its caption.

    A word that no installed font can draw becomes a number, which the note explains.
    """
    axes = [axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)]
    ticks = {axis: [label.get_text() for label in axis.get_ticklabels()] for axis in axes}
    texts = figure.findobj(Text)
    characters = {character for text in texts for character in text.get_text() if character > "~"}
    families = {character: _family_with(character) for character in sorted(characters)}
    numbers: dict[str, str] = {}

    def number(word: re.Match[str]) -> str:
        is_drawn = all(families.get(character, DEFAULT) for character in word[0])
        return word[0] if is_drawn else numbers.setdefault(word[0], f"[{len(numbers) + 1}]")

    for axis, names in ticks.items():
        if (drawn := [re.sub(r"\S+", number, name) for name in names]) != names:
            axis.set_ticks(axis.get_ticklocs(), drawn)
    for text in texts:
        text.set_text(re.sub(r"\S+", number, text.get_text()))
        text.set_fontfamily([*dict.fromkeys([DEFAULT, *filter(None, families.values())])])
    key = "; ".join(f"{number} is {word}" for word, number in numbers.items())
    return key and f" {key}. To draw these names, install a font that has them, such as Noto Sans."


@cache
def _family_with(character: str) -> str | None:
    for path in [font_manager.findfont(DEFAULT), *sorted(font_manager.findSystemFonts())]:
        # FreeType refuses some files, such as fonts that have only pictures.
        with suppress(RuntimeError, OSError):
            if (font := font_manager.get_font(path)).get_char_index(ord(character)):
                font_manager.fontManager.addfont(path)
                return font.family_name
    return None
