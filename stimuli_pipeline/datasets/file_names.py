"""Find the file that a table means by a name, and tell training folders by theirs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path

from stimuli_pipeline.datasets.classes import canonical, spelling
from stimuli_pipeline.datasets.decoding import SUFFIXES

_SPLITS = {
    "train": r"train(?:ing|val)?|trn|(?:images|labels) ?tr",
    "test": r"test(?:ing)?|tst|(?:images|labels) ?ts",
    "val": r"val(?:id|idation)?",
    "other": r"dev|eval(?:uation)?|holdout|heldout",
}
# Words that say what a split holds or how it was made, and so don't make its name a class's.
_FILLER = (
    r"(?:data|sub)?sets?|data|images?|imgs?|photos|files|split|fold|part|v|x|px|jpe?g|png"
    r"|aug(?:mented|mentation)?|(?:un|im)?balanced|(?:over|under|re)sampled|resized|cropped"
    r"|(?:pre)?processed|clean(?:ed)?|raw|orig(?:inal)?|full|all|extra|final|external|internal"
)
_SPLIT = re.compile(
    rf"\b(?:{'|'.join(f'(?P<{word}>{forms})' for word, forms in _SPLITS.items())})(?:{_FILLER})?\b"
)


@lru_cache(maxsize=1000)
def _find_split(text: str) -> re.Match[str] | None:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return _SPLIT.search(" ".join(words))


def split_word(text: str) -> str:
    """Return the split that a name mentions: "train", "test", "val", "other", or "" for none."""
    return str(found.lastgroup) if (found := _find_split(text)) else ""


@lru_cache(maxsize=1000)
def split_named(text: str) -> tuple[bool, str] | None:
    """If a name is a split's, return whether it is for training, and the name's other words."""
    if not (found := _find_split(text)):
        return None
    return is_training(text), re.sub(rf"\b(?:{_FILLER})\b| ", "", _SPLIT.sub("", found.string, 1))


def is_split(text: str) -> bool:
    """Tell whether a name such as "test" or "train_aug" names a split and nothing else."""
    return split_named(text) in ((True, ""), (False, ""))


def is_training(text: str) -> bool:
    """Tell whether a name such as "train" or "train-00001.tar" marks training data."""
    return split_word(text) == "train"


def in_training_folders(names: Sequence[str], is_class: Callable[[str], object]) -> list[str]:
    """Pick the files in training folders. A class's folder is one only beside such as test/.

    A name such as train_aug/ is enough. One such as train_site_a/ must lie beside a held-out one.
    """
    folders = {tuple(name.split("/")[:-1]) for name in names}
    paths = {path[: end + 1] for path in folders for end in range(len(path))}
    splits = {path: split for path in paths if (split := split_named(path[-1]))}
    beside = {p[:-1] for p, (trains, _) in splits.items() if not (trains or is_class(p[-1]))}
    training = tuple(
        "/".join(path) + "/"
        for path, (trains, rest) in splits.items()
        if trains and (path[:-1] in beside, not rest, not is_class(path[-1])).count(True) > 1
    )
    return [name for name in names if name.startswith(training)]


def match_files(written: Sequence[str], names: Iterable[str], folder: Path) -> list[list[str]]:
    """For each written name, list the files of a folder that it could mean.

    Letter case and the kind of slash don't matter, and the first folders or the suffix may be left
    out. A file that no name means so may be meant by a longer path, or under another suffix.
    """
    home, whole, shortened = _parts(str(folder.resolve())), defaultdict(list), defaultdict(list)
    for name in names:
        *folders, last = _parts(name)
        whole[*folders, last].append(name)
        stem = last.rpartition(".")[0] or last
        # A spreadsheet writes the name 007 as 7.
        for end in {last, stem, canonical(stem) if stem.isdecimal() else stem}:
            for start in range(len(folders) + 1):
                shortened[*folders[start:], end].append(name)

    def named(*parts: str) -> list[str]:
        # A table may still name the DICOM file that a picture beside it was converted from, and a
        # picture may have notes or boxes beside it, under its own name.
        converted = shortened.get((*parts[:-1], parts[-1][:-4]), []) * parts[-1].endswith(".dcm")
        alike = whole.get(parts) or shortened.get(parts, [])
        return _pictures(converted) or _pictures(alike) or alike

    def loosely_named(*parts: str) -> list[str]:
        *folders, last = parts
        stem = last.rpartition(".")[0] if last.endswith((*SUFFIXES, ".dcm")) else canonical(last)
        for start, end in product(range(len(parts)), (last, stem)):
            if start and _is_another_split(folders[start - 1], home):
                break
            # Once folders are dropped, what is left must be a file's whole path.
            rest = folders[start:]
            if found := [n for n in named(*rest, end) if not start or n.count("/") == len(rest)]:
                return [name for name in found if name not in taken]
        return []

    matches = [[text] if text in (found := named(*_parts(text))) else found for text in written]
    taken = {name for found in matches for name in found}
    return [m or loosely_named(*_parts(text)) for text, m in zip(written, matches, strict=True)]


def _is_another_split(folder: str, home: list[str]) -> bool:
    """Tell train/1.png from any 1.png here, and val/1.png from one in a folder named test."""
    is_other = is_split(home[-1]) and split_word(home[-1]) != split_word(folder)
    return folder not in home and is_split(folder) and (is_training(folder) or is_other)


def _pictures(names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(SUFFIXES)]


def _parts(path: str) -> list[str]:
    parts = spelling(path).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".")] or [""]
