"""Write a bundle's folder, read it, and copy it with every file checked."""

import hashlib
import re
import zipfile
import zlib
from contextlib import ExitStack
from importlib.resources.abc import Traversable
from itertools import chain
from pathlib import Path

from pydantic import ValidationError

from stimuli_pipeline.bundle.design import SetKind
from stimuli_pipeline.bundle.manifest import BundleError, Candidate, Manifest, Prediction
from stimuli_pipeline.bundle.migrations import MIGRATIONS, Document, migrated
from wordnet_tree import LabelTree, TreeError

MANIFEST, TREE, CHECKSUMS = "manifest.json", "tree.json", "SHA256SUMS"
PNG, JPEG = b"\x89PNG", b"\xff\xd8"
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
        self.checksums: dict[str, str] = {}

    def add(self, name: str, content: bytes) -> str:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self.checksums[name] = hashlib.sha256(content).hexdigest()
        return self.checksums[name]

    def finish(self, manifest: Manifest, tree: LabelTree) -> Bundle:
        if len(content := manifest.model_dump_json(indent=1).encode()) > MAX_FILE_BYTES:
            raise BundleError(
                f"{MANIFEST} would be over the limit of {MAX_FILE_BYTES // 2**20} MB. Ask for "
                "fewer stimuli or fewer kinds of set, or use shorter texts."
            )
        if len(self.checksums) + 2 > MAX_FILES:
            raise BundleError(f"A bundle holds up to {MAX_FILES:,} files. Ask for fewer stimuli.")
        self.add(MANIFEST, content)
        self.add(TREE, tree.to_json().encode())
        lines = [f"{checksum}  {name}\n" for name, checksum in sorted(self.checksums.items())]
        self.add(CHECKSUMS, "".join(lines).encode())
        return Bundle(self.folder)


class _DamageError(BundleError):
    pass


def unpack_bundle(source: Path, destination: Path) -> Bundle:
    """Copy a bundle, from a folder or a zip, into an empty folder. Refuse one that is not whole."""
    try:
        with ExitStack() as opened:
            root = _root(source, opened)
            # A newer bundle may list its files in another way, so its version is read first.
            _manifest_document(source, _read(root, MANIFEST))
            starts = _copy(root, destination)
        bundle = Bundle(destination)
        _check_contents(bundle, starts)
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


def _root(source: Path, opened: ExitStack) -> Traversable:
    """Return the bundle's folder: the source, or the one bundle in it, as in a run folder."""
    top: Traversable = source
    if not source.exists():
        raise BundleError(f"There is no bundle {source}. Give RUN/bundle, or a zip of it.")
    if not source.is_dir():
        top = zipfile.Path(archive := opened.enter_context(zipfile.ZipFile(source)))
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise BundleError(f"{source} has a password. Unzip it, and give the folder.")
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise _DamageError(f"it is over the limit of {MAX_BYTES // 2**30} GB")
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
    if not (document := migrated(content, MIGRATIONS, f"The bundle {source}")):
        raise _DamageError(f"{MANIFEST} can't be read")
    return document


def _copy(root: Traversable, destination: Path) -> dict[str, bytes]:
    """Copy the files that are listed, and return the first bytes of each."""
    listing = _read(root, CHECKSUMS)
    lines = listing.decode(errors="replace").splitlines()
    if len(lines) > MAX_FILES:
        raise _DamageError(f"it is over the limit of {MAX_FILES:,} files")
    writer, starts, total = BundleWriter(destination), {}, 0
    for number, line in enumerate(lines, start=1):
        if not (entry := CHECKSUM_LINE.fullmatch(line)):
            raise _DamageError(f"line {number} of {CHECKSUMS} can't be read")
        checksum, name = entry.groups()
        content = _read(root, name)
        if (total := total + len(content)) > MAX_BYTES:
            raise _DamageError(f"it is over the limit of {MAX_BYTES // 2**30} GB")
        if writer.add(name, content) != checksum:
            raise _DamageError(f"{name} does not match its checksum")
        starts[name] = content[:4]
    _require(dict.fromkeys((MANIFEST, TREE), b""), starts)
    writer.add(CHECKSUMS, listing)
    return starts


def _require(needed: dict[str, bytes], starts: dict[str, bytes]) -> None:
    """Check that these files were copied, and that each starts with the bytes of its kind."""
    for name, start in needed.items():
        if name not in starts:
            raise _DamageError(f"{CHECKSUMS} does not list {name}")
        if not starts[name].startswith(start):
            raise _DamageError(f"{name} is not the kind of picture that it should be")


def _check_contents(bundle: Bundle, starts: dict[str, bytes]) -> None:
    manifest, labels = bundle.manifest, list(range(len(bundle.tree)))
    _require(dict.fromkeys(chain(*manifest.label_pictures), JPEG), starts)
    if len(manifest.label_pictures) not in (0, len(labels)):
        raise _DamageError("only some labels have a picture")
    for candidate in manifest.candidates:
        _require(dict.fromkeys(candidate.files, PNG), starts)
        for advice in candidate.advice.values():
            listed = (label for held in advice.sets if isinstance(held, list) for label in held)
            used = candidate.true_label, *candidate.options, *advice.labels, *listed
            if not all(0 <= label < len(labels) for label in used):
                raise _DamageError(f"{candidate.id} has a label that is not in {TREE}")
            if file := advice.prediction_file:
                _require({file: b""}, starts)
                prediction = Prediction.model_validate_json((bundle.folder / file).read_bytes())
                ranking, rank = prediction.ranking, advice.true_rank or 0
                is_whole = sorted(ranking) == labels and len(prediction.scores) == len(labels)
                if not is_whole or ranking[rank - 1 : rank] != [candidate.true_label]:
                    raise _DamageError(f"{file} does not fit the manifest")
