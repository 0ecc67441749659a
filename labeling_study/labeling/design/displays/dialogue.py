"""The display of a dialogue. Its rounds are played in trials/dialogues.py."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import Field

from labeling_study.dialogues.settings import (
    AllowEmpty,
    Complementarity,
    Harm,
    LogScale,
    RuleName,
    Step,
    TunedStart,
)
from labeling_study.labeling.design.displays.base import Advice
from labeling_study.studies.design.settings import InOlderStudies, Question
from multi_round import RULES, Policy
from multi_round.calibration.rules import COMPLEMENTARITY_RULE, HARM_RULE
from stimuli_pipeline.bundle import Bundle, Candidate
from user_errors import SettingError, phrase

MAX_PROPOSED = 10


class DialogueDisplay(Advice, frozen=True):
    """Rounds in which the person proposes a few labels, and the AI replies with a set."""

    scores: bool = Field(False, description="Show each label's softmax score.")
    harm: Harm | None = Field(
        None,
        examples=[0.05],
        description="The target rate of counterfactual harm, ε. Without it, one is chosen.",
    )
    complementarity: Complementarity | None = Field(
        None,
        examples=[0.2],
        description="The target rate of complementarity errors, δ. Without it, one is chosen that "
        "helps and keeps replies short in simulation.",
    )
    rounds: int = Field(2, ge=1, le=6, description="Proposals and replies before the final answer.")
    early_answer: Annotated[bool, InOlderStudies(False)] = Field(
        True, description="Let people go to their final answer after any reply."
    )
    max_labels: int = Field(
        3,
        ge=1,
        le=MAX_PROPOSED,
        description="The most labels in a proposal. It never holds all the classes.",
    )
    harm_rule: RuleName = Field(
        HARM_RULE,
        description=f"When a set without the true label does harm: {', '.join(RULES)}.",
    )
    complementarity_rule: RuleName = Field(
        COMPLEMENTARITY_RULE, description="When such a set is a complementarity error, likewise."
    )
    step: Step = 0.1
    log_scale: LogScale = True
    tuned_start: TunedStart = True
    allow_empty: AllowEmpty = False

    @property
    def steps(self) -> int:
        return self.rounds + 1

    @property
    def layout(self) -> Literal["grid"]:
        return "grid"

    @property
    def title(self) -> str:
        return _("The AI’s reply")

    @property
    def length(self) -> float:
        return 1 + 0.2 * self.rounds

    @property
    def always_shows_a_label(self) -> bool:
        # A click on a reply's label takes it, so there is no search from a prediction to practise.
        return False

    def question(self) -> Question:
        final = _("The one label that I choose at the end")
        return Question(
            text=_("What counts as your answer?"),
            options=[_("Every label that I propose"), final, _("The AI’s last reply")],
            answer=final,
        )

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        if self.is_held:
            raise SettingError(phrase("a dialogue can't have {reveal} or {delay_seconds}"))

    def appearance(self, bundle: Bundle, candidates: Sequence[Candidate]) -> Iterator[object]:
        # Every setting bears on the replies.
        yield self.model_dump(exclude={"name", "factors"})

    def label_limit(self, bundle: Bundle) -> int:
        return min(self.max_labels, len(bundle.tree) - 1)

    def policy(self, bundle: Bundle) -> Policy:
        # A target is missing only until it is chosen, and the choice does not read these values.
        rates = self.harm or 0.5, self.complementarity or 0.5, self.step
        rules = self.harm_rule, self.complementarity_rule
        return Policy(range(len(bundle.tree)), *rates, *rules, self.allow_empty, self.log_scale)

    def introduction(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        yield ngettext(
            "First you propose %(count)s label: your best guess.",
            "First you propose up to %(count)s labels that could be right, your best guess first.",
            limit := self.label_limit(bundle),
        ) % {"count": limit}
        yield _("An AI model replies with a set of labels. It may keep yours, and add its own.")
        if self.allow_empty:
            yield _("Its set can be empty.")
        if self.rounds > 1:
            yield _(
                "You may change your proposal and get a new reply, in %(count)s rounds in all."
            ) % {"count": self.rounds}
            if self.early_answer:
                yield _("You can skip the rounds that are left, after any reply.")
        yield _("Then you choose one label as your final answer. Only that one counts.")
