"""What to see to before a study is opened."""

from decimal import Decimal

from django.urls import reverse

from labeling_study.console.monitor import median_minutes
from labeling_study.studies.console_pages import in_page_words
from labeling_study.studies.design.lifecycle import obstacles_to_opening
from labeling_study.studies.models import Study
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.tasks import Check, Status, task_of

# From "Prolific's payment principles". Bonuses that depend on the answers are left out.
PROLIFIC_MINIMUM_PER_HOUR = {"$": Decimal(8), "£": Decimal(6)}
TITLES = {
    "study.consent": "Consent",
    "recruiting.completion_code": "Completion code",
    "study.base_pay": "Pay per hour",
    "recruiting.no_consent_code": "Codes for leaving",
    "recruiting.signed_links": "Signed links",
    "": "Recruiter ids",
}
CODES_FOR_LEAVING = (
    "After 21 days, Prolific also approves and pays those who declined, withdrew or had too small "
    "a window. Give each of these a code there, with the action “request a return”."
)


def checklist(study: Study) -> list[Check]:
    """Return the checklist's lines. A line that is "needed" keeps the study from being opened."""
    lines: dict[str, tuple[str, Status]] = {
        "study.consent": ("The study has your own consent text.", "done"),
        "recruiting.completion_code": _completion_code(study),
        "study.base_pay": _pay_per_hour(study),
    }
    if (r := study.recruiting).prolific:
        has_all = r.no_consent_code and r.incompatible_device_code and r.withdrawal_code
        lines["recruiting.no_consent_code"] = CODES_FOR_LEAVING, "done" if has_all else "advised"
    for name, obstacle in obstacles_to_opening(study).items():
        lines[name] = in_page_words(obstacle, study), "needed"
    checks = []
    for name, (text, status) in lines.items():
        page, field = ("settings", f"id_{name}") if name else ("housekeeping", "copy")
        checks.append(
            Check(TITLES[name], text, f"{reverse(page, args=[study.slug])}#{field}", status)
        )
    return checks + ([] if study.is_frozen else task_of(study).checklist(study))


def _completion_code(study: Study) -> tuple[str, Status]:
    if study.recruiting.finish_url:
        return "The last page leads to your recruiter's address.", "done"
    if code := study.recruiting.completion_code:
        return f"The last page shows {code}.", "done"
    return "There is none. A lab study needs none, but people from a recruiter do.", "advised"


def _pay_per_hour(study: Study) -> tuple[str, Status]:
    pay, minutes = study.general.base_pay, task_of(study).minutes(study)
    if not (pay or study.recruiting.prolific):
        return "The study has no pay for finishing.", "done"
    timing = f"the {minutes:g} minutes that the consent page promises"
    # A researcher who clicks through a preview must not make the pay look better.
    if (measured := median_minutes(study)) and measured[0] > minutes:
        minutes = measured[0]
        timing = f"{minutes:.1f} minutes, the median of {measured[1]}, and not {timing}"
    hourly = round(pay * 60 / Decimal(minutes), 2)
    text = f"{format_money(hourly, study)} before bonuses: {format_money(pay, study)} for {timing}."
    if hourly < (least := PROLIFIC_MINIMUM_PER_HOUR.get(study.general.currency, Decimal(0))):
        return f"{text} Prolific asks for at least {format_money(least, study)} an hour.", "advised"
    return text, "done"
