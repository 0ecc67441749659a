"""The limits that the reference states, each read from the constant that enforces it."""

from collections.abc import Iterator
from importlib import import_module

_HOSTING, _STUDIES = "labeling_study.hosting", "labeling_study.studies"
_UPLOAD = "labeling_study.labeling.researcher_pages.new_study"
# What is limited, the module with the constants, and a sentence that names them.
# fmt: off
_LIMITS = [
    ("A table", "spreadsheets", "{MAX_BYTES}"),
    ("Classes", "stimuli_pipeline.datasets.classes", "{MAX_CLASSES}"),
    ("An item's text", "stimuli_pipeline.datasets.tables.texts_file",
     "{MAX_CHARACTERS} characters"),
    ("A factor", "stimuli_pipeline.datasets.tables.details", "{MAX_LEVELS} levels"),
    ("An explanation", "stimuli_pipeline.bundle.blocks",
     "{MAX_CHARACTERS} characters, {MAX_PICTURES} pictures or {MAX_BARS} bars"),
    ("Stimuli", "stimuli_pipeline.settings", "{MAX_STIMULI}, with sets for {MAX_ALPHAS} α"),
    ("A bundle", "stimuli_pipeline.bundle.folder",
     "{MAX_FILES} files of {MAX_FILE_BYTES} each, and {MAX_BYTES} in all"),
    ("An upload", f"{_UPLOAD}.uploads", "{MAX_FILES} files"),
    ("An uploaded zip", f"{_UPLOAD}.zips",
     "{MAX_FILES} files of {MAX_FILE_BYTES} each, {MAX_DEPTH} folders deep, and {MAX_BYTES} in "
     "all. A large one may unpack to {MAX_RATIO} times its size"),
    ("An uploaded table", f"{_UPLOAD}.reading",
     "{MAX_ROWS} rows, {MAX_COLUMNS} columns and {MAX_CELLS} cells. An .xlsx may unpack to "
     "{MAX_WORKBOOK_BYTES}"),
    ("An uploaded picture", f"{_UPLOAD}.reading", "{MAX_PIXELS} pixels"),
    ("Memory for a build in the console", f"{_UPLOAD}.uploads", "{MAX_BUILD_MEMORY}, on Linux"),
    ("Disk space that uploads and builds leave free", f"{_HOSTING}.data_folder", "{SPARE_BYTES}"),
    ("study.toml", f"{_STUDIES}.design.settings_file",
     "{MAX_BYTES}, and {MAX_KEY_PARTS} parts in a dotted key"),
    ("A consent text or instructions", f"{_STUDIES}.design.settings",
     "{MAX_TEXT_BYTES}, or {MAX_WITH_PICTURES} bytes with its pictures"),
    ("Questionnaires", f"{_STUDIES}.questionnaires.settings",
     "{MAX_QUESTIONNAIRES}, with {MAX_QUESTIONS} questions each"),
    ("A batch of payments", f"{_STUDIES}.payments.batches", "{MAX_PER_BATCH} people"),
    ("Connections to each server process", f"{_HOSTING}.server", "{MAX_CONNECTIONS}"),
    ("Requests to each server process", f"{_HOSTING}.limits",
     "{MAX_PER_MINUTE} a minute from each participant, or from each address before consent"),
    ("A request's body", f"{_HOSTING}.limits",
     "{MAX_BYTES}; {MAX_CONSOLE_BYTES} in the console; {MAX_UPLOAD_BYTES} for an uploaded file"),
    ("A request's time", f"{_HOSTING}.threads",
     "{STALL_SECONDS} seconds for its headers, and for each {PIECE_BYTES} of its body"),
    ("Failed logins in 15 minutes", "labeling_study.console.throttle",
     "{MAX_PER_ADDRESS} from an address, and {MAX_PER_NAME} for a name"),
    ("A participant's events", f"{_STUDIES}.flow.events",
     "{MAX_PER_BATCH} in a batch, {MAX_PER_MINUTE} in a minute, and {MAX_PER_PARTICIPANT} in all"),
    ("Trials to analyse", "study_analysis.reading.columns", "{MAX_ROWS}"),
    ("Conditions to analyse", "study_analysis.labeling.responses", "{MAX_CONDITIONS}"),
    ("Cells of a model", "study_analysis.labeling.factors",
     "{MAX_CELLS}, with {MIN_ANSWERS_PER_CELL} answers each on average"),
    ("A file of DDXPlus", "multi_round.diagnosis.ddxplus",
     "{MAX_BYTES}, from which {MAX_PATIENTS} patients are sampled"),
]
# fmt: on


def limits() -> Iterator[list[str]]:
    for what, module, sentence in _LIMITS:
        constants = vars(import_module(module)).items()
        numbers = {name: _in_words(name, n) for name, n in constants if f"{{{name}}}" in sentence}
        yield [what, sentence.format_map(numbers)]


def _in_words(name: str, number: float) -> str:
    if not name.endswith(("BYTES", "MEMORY")):
        return f"{number:,.0f}"
    units = (("GB", 2**30), ("MB", 2**20), ("kB", 2**10), ("kB", 1000))
    return next(f"{number // size:,.0f} {unit}" for unit, size in units if number % size == 0)
