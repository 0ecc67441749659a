"""Write a bundle's folder, read it, and copy it with every file checked."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path

from pydantic import ValidationError

from stimuli_pipeline.bundle.blocks import PNG
from stimuli_pipeline.bundle.design import SetKind
from stimuli_pipeline.bundle.manifest import (
    BundleError,
    Candidate,
    Manifest,
    Prediction,
)
from stimuli_pipeline.bundle.migrations import MIGRATIONS
from stimuli_pipeline.bundle.versions import Document, NewerFormatError, migrated
from wordnet_tree import LabelTree, TreeError

MANIFEST, TREE, CHECKSUMS = "manifest.json", "tree.json", "SHA256SUMS"
MAX_FILES = 100_000
MAX_FILE_BYTES = 64 * 2**20
MAX_BYTES = 20 * 2**30
# No part of a name starts with a dot, so none can lead out of the bundle.
CHECKSUM_LINE = re.compile(r"([0-9a-f]{64})  ((?:\w[\w-]{0,80}/)?\w[\w.-]{0,100})", re.ASCII)


class Bundle:
    """A bundle folder that is known to be whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        document = _manifest_document(folder, (folder / MANIFEST).read_bytes())
        self.manifest = Manifest.model_validate(document)
        self.checksum = hashlib.sha256((folder / CHECKSUMS).read_bytes()).hexdigest()
        self.tree = LabelTree.from_file(folder / TREE)
        self.candidates = {candidate.id: candidate for candidate in self.manifest.candidates}
        self._predictions: dict[str, Prediction] = {}

    @property
    def stimuli(self) -> list[Candidate]:
        return [self.candidates[name] for name in self.manifest.stimuli]

    def prediction(self, candidate: Candidate, adviser: str | None = None) -> Prediction:
        """Return the scores of an adviser that has them. Without a name, it is the main one."""
        name = str(candidate.advice_of(adviser).prediction_file)
        if name not in self._predictions:
            text = (self.folder / name).read_bytes()
            self._predictions[name] = Prediction.model_validate_json(text)
        return self._predictions[name]

    def ranking(self, candidate: Candidate, adviser: str | None = None) -> list[int]:
        """Return any adviser's labels for an item, best first. There are none if it abstains."""
        if not (advice := candidate.advice_of(adviser)).prediction_file:
            return advice.labels
        ranking = self.prediction(candidate, adviser).ranking
        return ranking[: len(candidate.options)] if candidate.options else ranking

    def set_labels(
        self, candidate: Candidate, kind: SetKind, adviser: str | None = None
    ) -> list[int]:
        """Return a prediction set as it is shown: best first, and always with the top label."""
        held = candidate.advice_of(adviser).sets[self.manifest.adviser(adviser).set_places[kind]]
        return self.ranking(candidate, adviser)[:held] if isinstance(held, int) else list(held)


class BundleWriter:
    """Adds files to a new folder, and keeps their checksums."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._checksums: dict[str, str] = {}

    def add(self, name: str, content: bytes) -> str:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._checksums[name] = hashlib.sha256(content).hexdigest()
        return self._checksums[name]

    def finish(self, manifest: Manifest, tree: LabelTree) -> Bundle:
        if len(content := manifest.model_dump_json(indent=1).encode()) > MAX_FILE_BYTES:
            raise BundleError(
                f"{MANIFEST} would be over the limit of {MAX_FILE_BYTES // 2**20} MB. Ask for "
                "fewer stimuli or fewer kinds of set, or use shorter texts."
            )
        if len(self._checksums) + 2 > MAX_FILES:
            raise BundleError(f"A bundle holds up to {MAX_FILES:,} files. Ask for fewer stimuli.")
        self.add(MANIFEST, content)
        self.add(TREE, tree.to_json().encode())
        lines = [f"{checksum}  {name}\n" for name, checksum in sorted(self._checksums.items())]
        self.add(CHECKSUMS, "".join(lines).encode())
        return Bundle(self.folder)


class _DamageError(BundleError):
    pass


def unpack_bundle(source: Path, destination: Path) -> Bundle:
    """Copy a bundle, from a folder or a zip, into an empty folder. Refuse one that is not whole."""
    try:
        with _opened(source) as root:
            # A newer bundle may list its files in another way, so its version is read first.
            _manifest_document(source, _read(root, MANIFEST))
            names = _copy(root, destination)
        bundle = Bundle(destination)
        _check_contents(bundle, names)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{error.title.lower()} {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except TreeError:
        cause = f"{TREE} is not a label tree"
    except (_DamageError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        cause = str(error)
    else:
        return bundle
    raise BundleError(
        f"The bundle {source} is damaged: {cause}. Copy it again from where build_stimuli wrote it."
    )


@contextmanager
def _opened(source: Path) -> Iterator[Traversable]:
    if source.is_dir():
        yield _root(source, source)
    elif source.is_file():
        with zipfile.ZipFile(source) as archive:
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise BundleError(f"{source} has a password. Unzip it, and give the folder.")
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise _DamageError(f"it is over the limit of {MAX_BYTES // 2**30} GB")
            yield _root(source, zipfile.Path(archive))
    else:
        raise BundleError(f"There is no bundle {source}. Give RUN/bundle, or a zip of it.")


def _root(source: Path, top: Traversable) -> Traversable:
    """Return the bundle's folder: `top`, or the one bundle in it, as in a run folder or a zip."""
    if (top / MANIFEST).is_file():
        return top
    inside = [entry for entry in top.iterdir() if entry.is_dir() and (entry / MANIFEST).is_file()]
    if len(inside) != 1:
        raise BundleError(
            f"{source} is not a bundle: it has no {MANIFEST}. Give RUN/bundle, or a zip of it."
        )
    return inside[0]


def _read(root: Traversable, name: str) -> bytes:
    if not (root / name).is_file():
        raise _DamageError(f"{name} is missing")
    with (root / name).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise _DamageError(f"{name} is over the limit of {MAX_FILE_BYTES // 2**20} MB")
    return content


def _manifest_document(source: Path, content: bytes) -> Document:
    try:
        return migrated(content, MIGRATIONS)
    except NewerFormatError as error:
        raise BundleError(f"The bundle {source} {error}") from None
    except ValueError:
        raise _DamageError(f"{MANIFEST} can't be read") from None


def _copy(root: Traversable, destination: Path) -> set[str]:
    listing = _read(root, CHECKSUMS)
    lines = listing.decode(errors="replace").splitlines()
    if len(lines) > MAX_FILES:
        raise _DamageError(f"it is over the limit of {MAX_FILES:,} files")
    writer, names, total = BundleWriter(destination), set(), 0
    for number, line in enumerate(lines, start=1):
        if not (entry := CHECKSUM_LINE.fullmatch(line)):
            raise _DamageError(f"line {number} of {CHECKSUMS} can't be read")
        checksum, name = entry.groups()
        content = _read(root, name)
        if (total := total + len(content)) > MAX_BYTES:
            raise _DamageError(f"it is over the limit of {MAX_BYTES // 2**30} GB")
        if writer.add(name, content) != checksum:
            raise _DamageError(f"{name} does not match its checksum")
        names.add(name)
    _require({MANIFEST, TREE}, names)
    writer.add(CHECKSUMS, listing)
    return names


def _require(needed: set[str], listed: set[str]) -> None:
    if missing := needed - listed:
        raise _DamageError(f"{CHECKSUMS} does not list {min(missing)}")


def _require_kind(folder: Path, name: str, signature: bytes) -> None:
    with (folder / name).open("rb") as file:
        if file.read(len(signature)) != signature:
            raise _DamageError(f"{name} is not the kind of picture that it should be")


def _check_contents(bundle: Bundle, names: set[str]) -> None:
    manifest, labels = bundle.manifest, list(range(len(bundle.tree)))
    _require({name for spares in manifest.label_pictures for name in spares}, names)
    for name in (name for spares in manifest.label_pictures for name in spares):
        _require_kind(bundle.folder, name, b"\xff\xd8")
    if len(manifest.label_pictures) not in (0, len(labels)):
        raise _DamageError("only some labels have a picture")
    for candidate in manifest.candidates:
        _require({*candidate.files}, names)
        for name in candidate.files:
            _require_kind(bundle.folder, name, PNG)
        for advice in candidate.advice.values():
            listed = (label for held in advice.sets if isinstance(held, list) for label in held)
            used = candidate.true_label, *candidate.options, *advice.labels, *listed
            if not all(0 <= label < len(labels) for label in used):
                raise _DamageError(f"{candidate.id} has a label that is not in {TREE}")
            if advice.prediction_file:
                _require({advice.prediction_file}, names)
                text = (bundle.folder / advice.prediction_file).read_bytes()
                prediction, rank = Prediction.model_validate_json(text), advice.true_rank or 0
                if (
                    sorted(prediction.ranking) != labels
                    or len(prediction.scores) != len(labels)
                    or prediction.ranking[rank - 1 : rank] != [candidate.true_label]
                ):
                    raise _DamageError(f"{advice.prediction_file} does not fit the manifest")
