"""Find the file that a table means by a name, and tell training folders by theirs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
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


def training_folders(siblings: Sequence[str]) -> list[str]:
    """Pick the folders such as train/ that lie beside one such as test/. Alone, it is a class."""
    splits = {name: split for name in siblings if (split := split_named(name))}
    return [
        n for n, (trains, rest) in splits.items() if trains and (False, rest) in splits.values()
    ]


def is_training(text: str) -> bool:
    """Tell whether a name such as "train" or "train-00001.tar" marks training data."""
    return split_word(text) == "train"


def is_in_training_folder(written: str) -> bool:
    return any(split_named(part) == (True, "") for part in _parts(written)[:-1])


def in_training_folders(names: Sequence[str], is_class: Callable[[str], object]) -> list[str]:
    """Pick the files in training folders, once the classes are known. No class's folder is one.

    A name such as train_aug/ is enough. One such as train_site_a/ must lie beside a held-out one.
    """
    folders = {name: tuple(name.split("/")[:-1]) for name in names}
    paths = {path[: end + 1] for path in set(folders.values()) for end in range(len(path))}
    splits = {p: split for p in paths if (split := split_named(p[-1])) and not is_class(p[-1])}
    with_held_out = {path[:-1] for path, (trains, _) in splits.items() if not trains}
    training = tuple(
        "/".join(path) + "/"
        for path, (trains, rest) in splits.items()
        if trains and (not rest or path[:-1] in with_held_out)
    )
    return [name for name in names if name.startswith(training)]


def match_files(written: Sequence[str], names: Iterable[str], folder: Path) -> list[list[str]]:
    """For each written name, list the files of a folder that it could mean.

    Letter case and the kind of slash don't matter, and the first folders or the suffix may be left
    out. A file that no name means so may be meant by a longer path, or under another suffix.
    """
    files = _FileIndex(names, folder)
    matches = [files.named(text) for text in written]
    taken = {name for found in matches for name in found}
    return [
        found or [name for name in files.loosely_named(text) if name not in taken]
        for text, found in zip(written, matches, strict=True)
    ]


class _FileIndex:
    def __init__(self, names: Iterable[str], folder: Path) -> None:
        self._home = _parts(str(folder.resolve()))
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._shortened: dict[str, list[str]] = defaultdict(list)
        for name in names:
            *folders, last = parts = _parts(name)
            self._whole["/".join(parts)].append(name)
            stem = last.rpartition(".")[0] or last
            # A spreadsheet writes the name 007 as 7.
            for end in {last, stem, canonical(stem) if stem.isdecimal() else stem}:
                for start in range(len(parts)):
                    self._shortened["/".join([*folders[start:], end])].append(name)

    def named(self, text: str) -> list[str]:
        key = "/".join(_parts(text))
        # A table may still name the DICOM file that a picture beside it was converted from.
        converted = self._shortened.get(key.removesuffix(".dcm"), []) if key[-4:] == ".dcm" else []
        if pictures := _pictures(converted):
            return pictures
        alike = self._whole.get(key) or self._shortened.get(key, [])
        # A picture may have notes or boxes beside it, under its own name.
        return [text] if text in alike else _pictures(alike) or alike

    def loosely_named(self, text: str) -> list[str]:
        """Find the files that a path means with another suffix, or without its first folders."""
        *folders, last = _parts(text)
        stem = last.rpartition(".")[0] if last.endswith((*SUFFIXES, ".dcm")) else canonical(last)
        for start in range(len(folders) + 1):
            if start and self._is_another_split(folders[start - 1]):
                break
            rest = folders[start:]
            for end in (last, stem):
                found = self.named("/".join([*rest, end]))
                # Once folders are dropped, what is left must be a file's whole path.
                if found := [name for name in found if not start or name.count("/") == len(rest)]:
                    return found
        return []

    def _is_another_split(self, folder: str) -> bool:
        """Tell train/1.png from any 1.png here, and val/1.png from one in a folder named test."""
        splits, split = [(True, ""), (False, "")], split_named(folder)
        if folder in self._home or split not in splits:
            return False
        home = self._home[-1]
        is_other = split_named(home) in splits and split_word(home) != split_word(folder)
        return is_training(folder) or is_other


def _pictures(names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(SUFFIXES)]


def _parts(path: str) -> list[str]:
    parts = spelling(path).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".")] or [""]
