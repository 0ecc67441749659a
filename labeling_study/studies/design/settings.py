"""The `[study]` and `[recruiting]` settings, which every kind of task has."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationInfo,
    model_validator,
)

from labeling_study.studies.design import recruiter_links as links
from labeling_study.studies.design.markdown_pictures import with_pictures
from labeling_study.studies.design.marks import (
    AMOUNT,
    LONG_TEXT,
    MARKDOWN,
    InFile,
    Options,
    is_fixed,
    is_stored,
)
from labeling_study.studies.design.public_keys import usable_keys
from labeling_study.studies.language.catalogs import Forms, Language, forms_of, locale_of
from labeling_study.studies.language.own_words import check_translations
from user_errors import SettingError, phrase

if TYPE_CHECKING:
    from labeling_study.studies.models import Study

MAX_TEXT_BYTES, MAX_PO_BYTES, MAX_WITH_PICTURES = 100_000, 500_000, 1_000_000


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _text_or_file(suffixes: tuple[str, ...], limit: int, value: str, info: ValidationInfo) -> str:
    """Replace a file's name with its text, so that the study no longer needs the file."""
    is_file_name = "\n" not in value and value.lower().endswith(suffixes)
    if not (is_file_name and info.context and "folder" in info.context):
        return value
    if info.context["folder"] is None:
        raise ValueError(f"the console can't read {value}, so paste its text in place of its name")
    path = info.context["folder"] / value
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    if path.stat().st_size > limit:
        raise ValueError(f"{path} is over the limit of {limit // 1000} kB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} must be saved as UTF-8") from None


def _markdown(value: str, info: ValidationInfo) -> str:
    """Return a text, or that of the file that it names, with its pictures inside it."""
    text = _text_or_file((".md", ".markdown", ".txt"), MAX_TEXT_BYTES, value, info)
    if not info.context or "folder" not in info.context or info.context.get("frozen"):
        return text
    folder = info.context["folder"]
    text = with_pictures(text, folder if text == value else (folder / value).parent)
    if len(text) > MAX_WITH_PICTURES:
        raise ValueError("its pictures are over the limit of 1 MB. Use fewer or smaller ones")
    return text


def _language_code(code: str) -> str:
    return Language(locale_of(code.strip())).tag


def _condition_name(written: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w .%()-]{0,29}", name := " ".join(written.split())):
        raise ValueError(
            "start with a letter, and use up to 30 letters, digits, spaces and - _ . % ( )"
        )
    return name


_NAME = Field(title="Name", description="For your data and report. Participants never see it.")
ConditionName = Annotated[str, AfterValidator(_condition_name), _NAME]
AnyCase = BeforeValidator(_lowered)
Money = Annotated[Decimal, AMOUNT, Field(ge=0, le=1000, decimal_places=2)]
_OR_PO_FILE = InFile("Or give the file's name. “init FILE.po --language fr” writes one to fill in.")
_OR_FILE = InFile("Write Markdown, or the name of a .md file beside study.toml.")
Markdown = Annotated[
    str, MARKDOWN, _OR_FILE, Field(max_length=MAX_WITH_PICTURES), AfterValidator(_markdown)
]
_PoFile = AfterValidator(partial(_text_or_file, (".po",), MAX_PO_BYTES))
_Po = Annotated[str, LONG_TEXT, Field(max_length=MAX_PO_BYTES), _PoFile]


@dataclass(frozen=True)
class InOlderStudies:
    """Marks a new setting whose default would change the studies that were stored without it."""

    value: Any


class Section(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
):
    """A table in study.toml.

    A field's title is its label in the console. Its docstring or description is the help there,
    its comment in the file, and its entry in the reference.
    """

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> Self:
        """Read the settings of a study in the database, which an earlier release may have made."""
        return cls.model_validate(values, context={"stored": True})

    def form_options(self, study: "Study") -> dict[str, Options]:
        """Return the options that a study's materials offer, by setting, such as phases.where."""
        return {}

    @model_validator(mode="before")
    @classmethod
    def _fill_in_newer_settings(cls, values: Any, info: ValidationInfo) -> Any:
        if not is_stored(info):
            return values
        marks = ((name, m) for name, field in cls.model_fields.items() for m in field.metadata)
        return {name: m.value for name, m in marks if isinstance(m, InOlderStudies)} | values


class Question(Section, frozen=True):
    text: str = Field(min_length=1, title="Question")
    options: list[str] = Field(min_length=2, title="Answers to choose from")
    answer: Annotated[str, Options(source="options")] = Field(min_length=1, title="Right answer")


# A built-in question is not checked: a translation may give two of its options the same words.
def _answer_is_an_option(question: Question) -> Question:
    if question.options.count(question.answer) != 1:
        raise ValueError(f'the answer "{question.answer}" must be exactly one of the options')
    return question


_Checked = Annotated[Question, AfterValidator(_answer_is_an_option)]
_QUESTIONS = InFile('Write [{ text = "…", options = ["…", "…"], answer = "…" }].')
_SENTENCES = InFile('Write [{ english = "Thank you", text = "Many thanks" }].')


class Sentence(Section, frozen=True):
    english: str = Field(title="Built-in sentence", description="In English, word for word.")
    text: str | list[str] = Field(title="Your sentence", description="Or each plural form of it.")


# Each task gives these its own default.
Title = Annotated[str, Field(min_length=1, title="Study title")]
BasePay = Annotated[Money, Field(title="Pay for finishing", description="Without any bonus.")]
Comprehension = Annotated[bool, Field(title="Ask comprehension questions until they are passed")]
_NO_LIMIT = "How many should finish, in all. Nobody is turned away when it is reached."
TargetSize = Annotated[int, Field(ge=1, title="Participants wanted", description=_NO_LIMIT)]
_DESIGNS = Options(
    {
        "between": "Between subjects: each person gets one condition",
        "within": "Within subjects: all conditions, in counterbalanced blocks",
        "interleaved": "Within subjects: all conditions, mixed trial by trial",
    }
)


class StudySettings(Section, frozen=True):
    """What participants are told and paid, and how they are assigned."""

    title: Title
    seed: int = Field(0, ge=0, title="Random seed")
    """It decides the draws of simulated participants and previews. Those of real participants also
    depend on the server's secret key, so that nobody can replay them from published data."""
    design: Annotated[Literal["between", "within", "interleaved"], AnyCase, _DESIGNS] = Field(
        "between", title="Who gets which condition"
    )
    """People are assigned at random, so that the groups stay equal."""
    language: Annotated[str, AfterValidator(_language_code)] = Field(
        "en", max_length=20, title="Language code"
    )
    """The language of participants' pages. "en" (English) and "de" (German, machine-translated)
    are built in. Any other needs a translation."""
    translation: Annotated[_Po, _OR_PO_FILE] = Field("", title="Your own translation")
    """The text of a .po file: the list of sentences, filled in with a text editor or Poedit."""
    sentences: Annotated[list[Sentence], _SENTENCES] = Field(
        [], max_length=1000, title="Reworded sentences"
    )
    """Replace single sentences of participants' pages, in any language."""
    currency: str = Field("$", min_length=1, max_length=4, title="Currency symbol")
    """It is shown with every amount."""
    base_pay: BasePay
    show_zero_pay: Annotated[bool, InOlderStudies(True)] = Field(
        False, title="Show amounts of zero"
    )
    """Otherwise a study with no pay and no bonus says nothing of money."""
    minutes: float | None = Field(None, gt=0, le=10_000, examples=[20], title="Duration (minutes)")
    """What the consent page promises. Without it, the time is estimated from the trials."""
    consent: Markdown = Field("", title="Consent text")
    """Until you give one, previews show a sample, and the study can't be opened."""
    instructions: Markdown = Field("", title="Your own instructions")
    """They replace the built-in first page of instructions."""
    debriefing: Markdown = Field("", title="Debriefing text")
    """It is shown on the last page."""
    comprehension: Comprehension
    questions: Annotated[list[_Checked], _QUESTIONS] = Field([], title="Your own questions")
    """They replace the built-in comprehension questions."""
    target_size: TargetSize

    @property
    def replaced(self) -> list[tuple[str, Forms]]:
        return [(sentence.english, forms_of(sentence.text)) for sentence in self.sentences]

    @model_validator(mode="after")
    def _language_is_usable(self, info: ValidationInfo) -> Self:
        # An upgrade may reword a sentence. A stored study then does without its translation.
        if not is_fixed(info) and (self.language != "en" or self.translation or self.sentences):
            check_translations(self.language, self.translation, self.replaced)
        return self


Code = Annotated[str, AfterValidator(links.read_code)]
ProlificId = Annotated[str, AfterValidator(links.read_prolific_id)]
_IdParameter = Annotated[str, AfterValidator(links.read_id_parameter)]
_Url = Annotated[str, AfterValidator(links.read_finish_url)]
_Keys = Annotated[str, LONG_TEXT, AfterValidator(usable_keys)]


class RecruitingSettings(Section, frozen=True):
    """How people arrive and leave. These are no part of the design, and can change at any time."""

    prolific: bool = Field(False, title="Recruit on Prolific")
    """Admit only people whose link has a PROLIFIC_PID. Otherwise anyone with the link can take
    part, as in a lab."""
    id_parameter: _IdParameter = Field("", title="Link parameter with the person's id")
    """For another recruiter: survey_code for SONA, or participantId for Connect. A link without
    it is refused."""
    finish_url: _Url = Field("", max_length=2000, title="Address to send finishers to")
    """The recruiter's address, with {id} where the person's id goes. Nobody sees it before they
    finish, and it is in no export."""
    completion_code: Code = Field("", title="Completion code")
    """Shown once everything is saved. You can paste Prolific's completion link."""
    no_consent_code: Code = Field("", title="Code for declining consent")
    """Shown to those who do not agree."""
    incompatible_device_code: Code = Field("", title="Code for an unsuitable device")
    """Shown if the window is too small."""
    withdrawal_code: Code = Field("", title="Code for withdrawing")
    """Shown to those who withdraw before the end."""
    prolific_study: ProlificId = Field("", title="The study's address on Prolific")
    """Or its id. With it, submissions are fetched and paid through Prolific's API. The server
    needs your token in LABELING_STUDY_PROLIFIC_TOKEN."""
    signed_links: bool = Field(False, title="Admit only links that Prolific has signed")
    """The keys and the workspace are fetched daily through Prolific's API."""
    public_keys: _Keys = Field("", title="Prolific's public keys")
    """To admit only signed links without the API: the text of
    https://api.prolific.com/.well-known/study/jwks.json, or a key as PEM."""
    prolific_workspace: ProlificId = Field("", title="Your Prolific workspace's id")
    """For pasted keys. Without it, links signed for other researchers are admitted too."""
    idle_minutes: float = Field(2, gt=0, le=10_000, title="Count as dropped out after (minutes)")
    """After this long without a sign, a person's place in their condition goes to a newcomer.
    They can still come back and finish."""

    @property
    def ids_are_from_prolific(self) -> bool:
        return self.prolific or self.id_parameter.upper() in ("", "PROLIFIC_PID")

    @property
    def recruiter(self) -> str:
        """The recruiter's name, for the console."""
        return "Prolific" if self.ids_are_from_prolific else "your recruiter"

    @property
    def needs_id(self) -> bool:
        return self.prolific or bool(self.id_parameter)

    @property
    def needs_signature(self) -> bool:
        return self.signed_links or bool(self.public_keys)

    @model_validator(mode="after")
    def _id_is_known(self) -> Self:
        if links.ID_PLACE in self.finish_url and not self.needs_id:
            problem = "{recruiting.finish_url} passes on an id, so set {recruiting.id_parameter}"
            raise SettingError(phrase(problem))
        return self
