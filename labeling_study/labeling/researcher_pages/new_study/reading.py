"""Check an uploaded file, and say what it holds. Nothing in it is ever run or unpickled."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from labeling_study.errors import StudyError
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.researcher_pages.new_study.zips import open_zip, unpack
from labeling_study.studies.design import settings_file
from spreadsheets import SheetError
from stimuli_pipeline.bundle import unpack_bundle
from stimuli_pipeline.bundle.folder import CHECKSUMS, MANIFEST

if TYPE_CHECKING:
    from labeling_study.labeling.researcher_pages.new_study.outline import Outline

TABLES = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet")
SUFFIXES = (".zip", *TABLES, ".npz", ".toml")
WRONG_KIND = (
    "This kind of file is not read. Put pictures in a zip, and save a table as CSV or .xlsx. A "
    "model can't be run here, so upload its predictions."
)
MAX_TABLES_IN_ZIP = 10
UNPACKED = ".unpacked"


class Contents(TypedDict, total=False):
    """What one uploaded file holds. Paths start with that file's name."""

    tables: dict[str, "Outline"]
    arrays: list[str]
    pictures: dict[str, int]  # How many there are in each folder.
    skipped: list[str]
    is_bundle: bool
    is_design: bool


def read_file(path: Path) -> Contents:
    """Return what a file holds. A zip is replaced by a folder of the same name."""
    # Imported here, so that a server loads the pipeline's readers only for an upload.
    from labeling_study.labeling.researcher_pages.new_study import sizes

    match path.suffix.lower():
        case ".zip":
            contents = _read_zip(path, folder := path.with_name(UNPACKED))
            path.unlink()
            folder.rename(path)
            return contents
        case ".npz":
            sizes.check_arrays(path)
            return Contents(arrays=[path.name])
        case ".toml":
            read_design(path)
            return Contents(is_design=True)
    return Contents(tables={path.name: sizes.checked_outline(path)})


def read_design(path: Path) -> StudyFile:
    """Read a study.toml, which may name no file of this server."""
    with path.open("rb") as file:
        return settings_file.parse_settings(
            StudyFile, path.name, file.read(settings_file.MAX_BYTES + 1)
        )


def _read_zip(path: Path, folder: Path) -> Contents:
    from labeling_study.labeling.researcher_pages.new_study import sizes
    from stimuli_pipeline.datasets.decoding import SUFFIXES as PICTURES

    with open_zip(path) as archive:
        if {MANIFEST, CHECKSUMS} <= {name.rpartition("/")[2] for name in archive.namelist()}:
            unpack_bundle(path, folder)
            return Contents(is_bundle=True)
        # WebDataset keeps each picture's label in a .cls file.
        names, others = unpack(archive, (*PICTURES, *TABLES, ".npz", ".cls"), folder)
    pictures = Counter[str]()
    for name in (name for name in names if name.suffix.lower() in PICTURES):
        sizes.check_picture(folder / name)
        pictures[str(path.name / name.parent)] += 1
    arrays = [name for name in names if name.suffix.lower() == ".npz"]
    listed = sorted((n for n in names if n.suffix.lower() in TABLES), key=lambda n: len(n.parts))
    others.update(name.suffix.lower() for name in listed[MAX_TABLES_IN_ZIP:])
    counts = ", ".join(f"{count:,} {suffix}" for suffix, count in others.most_common(10))
    tables, skipped = {}, [f"Files that are not read: {counts}."] * bool(others)
    for name in arrays:
        sizes.check_arrays(folder / name)
    for name in listed[:MAX_TABLES_IN_ZIP]:
        try:
            tables[str(path.name / name)] = sizes.checked_outline(folder / name)
        except SheetError as error:
            skipped.append(str(error).replace(f"{folder}/", ""))
    if not (pictures or tables or arrays):
        raise StudyError(" ".join([f"{path} holds no picture, table or bundle.", *skipped]))
    return Contents(
        tables=tables,
        arrays=[str(path.name / name) for name in arrays],
        pictures=pictures,
        skipped=skipped,
    )
