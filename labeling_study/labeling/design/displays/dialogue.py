"""The display of a dialogue. Its rounds are played in trials/dialogues.py."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import Field

from labeling_study.dialogues import settings as shared
from labeling_study.errors import DesignError
from labeling_study.labeling.design.displays.base import Advice, Scores, quiz
from labeling_study.studies.design.settings import InOlderStudies, Question
from multi_round import RULES, Policy
from multi_round.calibration.rules import COMPLEMENTARITY_RULE, HARM_RULE
from stimuli_pipeline.bundle import Bundle, Candidate

MAX_PROPOSED = 10
_RULES = f"The rule for a reply without the true label: {', '.join(RULES)}."


class DialogueDisplay(Advice, frozen=True):
    """Rounds in which the person proposes a few labels, and the AI replies with a set."""

    has_rounds: ClassVar[bool] = True

    scores: Scores = False
    harm: shared.Harm | None = Field(None, examples=[0.05], title="Target rate of harm (ε)")
    """Left empty, one is chosen."""
    complementarity: shared.Complementarity | None = Field(
        None, examples=[0.2], title="Target rate of complementarity errors (δ)"
    )
    """Left empty, one is chosen that helps and keeps replies short in simulation."""
    rounds: int = Field(2, ge=1, le=6, title="Number of rounds")
    early_answer: Annotated[bool, InOlderStudies(False)] = Field(
        True, title="Allow the final answer after any reply"
    )
    max_labels: int = Field(3, ge=1, le=MAX_PROPOSED, title="Most labels in a proposal")
    """A proposal never holds all the classes."""
    harm_rule: shared.RuleName = Field(HARM_RULE, title="What counts as harm", description=_RULES)
    complementarity_rule: shared.RuleName = Field(
        COMPLEMENTARITY_RULE, title="What counts as a complementarity error", description=_RULES
    )
    step: shared.Step = 0.1
    log_scale: shared.LogScale = True
    tuned_start: shared.TunedStart = True
    allow_empty: shared.AllowEmpty = False

    @property
    def steps(self) -> int:
        return self.rounds + 1

    @property
    def title(self) -> str:
        return _("The AI’s reply")

    @property
    def length(self) -> float:
        return 1 + 0.2 * self.rounds

    def question(self) -> Question:
        right = _("The one label that I choose at the end")
        options = _("Every label that I propose"), right, _("The AI’s last reply")
        return quiz(_("What counts as your answer?"), options, right)

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        if self.is_held:
            raise DesignError("a dialogue can't have {reveal} or {delay_seconds}")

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
