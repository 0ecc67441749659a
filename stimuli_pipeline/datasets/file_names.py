"""Find the file that a table means by a name, and tell training folders by theirs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from stimuli_pipeline.datasets.classes import canonical, spelling
from stimuli_pipeline.datasets.decoding import SUFFIXES

_TRAINING = r"train(?:ing|val)?"
_EVALUATION = r"test(?:ing)?|val(?:id|idation)?|dev|eval(?:uation)?|holdout|heldout"
_FILLER = r"(?:data)?sets?|data|images?|imgs?|split"


@lru_cache(maxsize=1000)
def split_named(text: str) -> tuple[bool, str] | None:
    """If a name is a split's, return whether it is for training, and the name's other words."""
    words = " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()))
    if not (found := re.search(rf"\b(?:({_TRAINING})|{_EVALUATION})(?:{_FILLER})?\b", words)):
        return None
    return bool(found[1]), re.sub(rf"\b(?:{_FILLER})\b| ", "", words.replace(found[0], ""))


def training_folders(siblings: Sequence[str]) -> list[str]:
    """Pick the folders such as train/ that lie beside one such as test/. Alone, it is a class."""
    splits = {name: split for name in siblings if (split := split_named(name))}
    return [
        n for n, (trains, rest) in splits.items() if trains and (False, rest) in splits.values()
    ]


def is_training(text: str) -> bool:
    """Tell whether a name such as "train" or "train-00001.tar" marks training data."""
    return (split_named(text) or (False,))[0]


def is_in_training_folder(written: str) -> bool:
    return any(split_named(part) == (True, "") for part in _parts(written)[:-1])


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
        alike = self._whole.get(key) or self._shortened.get(key, [])
        # A picture may have notes or boxes beside it, under its own name.
        pictures = [name for name in alike if name.lower().endswith(SUFFIXES)]
        return [text] if text in alike else pictures or alike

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
        return is_training(folder) or split_named(self._home[-1]) in splits


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", spelling(path)) if part not in ("", ".")] or [""]
