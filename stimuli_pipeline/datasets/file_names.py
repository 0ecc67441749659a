"""Find the file that a table means by a name, and recognise the names of splits."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from stimuli_pipeline.datasets.decoding import is_picture

_SPLIT = (
    r"(?P<train>train(?:ing|val)?|trn|(?:images|labels) ?tr)|(?P<val>val(?:id|idation)?)"
    r"|(?P<test>test(?:ing)?|tst|(?:images|labels) ?ts)|(?P<other>dev|eval(?:uation)?|h[eo]ldout)"
)
# Words that say what a split holds or how it was made, and so don't make its name a class's.
_FILLER = (
    r"(?:data|sub)?sets?|data|images?|imgs?|photos|files|split|fold|part|v|x|px|jpe?g|png"
    r"|aug(?:mented|mentation)?|(?:un|im)?balanced|(?:over|under|re)sampled|resized|cropped"
    r"|(?:pre)?processed|clean(?:ed)?|raw|orig(?:inal)?|full|all|extra|final|external|internal"
)


@lru_cache(maxsize=1000)
def split_named(name: str) -> tuple[str, bool]:
    """Return the split that a name mentions ("train", "val", …, or ""), and whether that is all."""
    words = " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    if not (found := re.search(rf"\b(?:{_SPLIT})(?:{_FILLER})?\b", words)):
        return "", False
    others = f"{words[: found.start()]} {words[found.end() :]}".split()
    return str(found.lastgroup), all(re.fullmatch(_FILLER, word) for word in others)


def in_training_folders(names: Sequence[str], is_class: Callable[[str], object]) -> list[str]:
    """Pick the files in training folders, which have "train" in their name and two of three signs.

    The signs are: the name says nothing else, it is no class's, and a folder beside it is held out.
    """
    folders = {tuple(name.split("/")[:-1]) for name in names}
    splits = {f[: end + 1]: split_named(f[end]) for f in folders for end in range(len(f))}
    held_out = [path for path, (split, _) in splits.items() if split not in ("", "train")]
    beside = {path[:-1] for path in held_out if not is_class(path[-1])}
    training = tuple(
        "/".join(path) + "/"
        for path, (split, is_all) in splits.items()
        if split == "train" and is_all + (not is_class(path[-1])) + (path[:-1] in beside) > 1
    )
    return [name for name in names if name.startswith(training)]


def match_files(written: Sequence[str], names: Sequence[str], folder: Path) -> list[list[str]]:
    """For each written name, list the files of a folder that it could mean.

    Letter case, the kind of slash and the suffix don't matter. The first folders may be left out,
    or others added before them. If several pictures fit, those that fit best are listed.
    """
    home, exact = _parts(str(folder.resolve())), {*written} & {*names}
    by_end = defaultdict(list)
    for name in filter(is_picture, names):
        for start in range(len(parts := _parts(name))):
            by_end[*parts[start:-1], _stem(parts[-1])].append(name)

    def find(text: str) -> list[str]:
        *folders, last = _parts(text)
        for start in range(len(folders) + 1):
            found = by_end.get((*folders[start:], _stem(last)), [])
            found = [name for name in found if name.casefold().endswith(last)] or found
            whole = [name for name in found if name.count("/") == len(folders) - start]
            # Once folders are dropped, the rest must be a whole path that no other row names.
            if found := [name for name in whole if name not in exact] if start else whole or found:
                return found
            if folders[start:] and _is_another_split(folders[start], home):
                break
        return [text] if text in exact else []

    return [[text] if text in exact and is_picture(text) else find(text) for text in written]


def _is_another_split(folder: str, home: list[str]) -> bool:
    """Tell train/1.png from any 1.png here, and val/1.png from one in a folder named test."""
    (split, is_split), (own, is_own_split) = split_named(folder), split_named(home[-1])
    return is_split and folder not in home and (split == "train" or (is_own_split and split != own))


def _parts(path: str) -> list[str]:
    parts = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".")] or [""]


def _stem(file: str) -> str:
    """Drop a picture's suffix, and the first zeros of 007, as a spreadsheet does."""
    stem = file.rpartition(".")[0] if is_picture(file) or file.endswith(".dcm") else file
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", stem)
