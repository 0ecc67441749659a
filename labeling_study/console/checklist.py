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
    "recruiting.no_consent_code": "Codes for leaving",
    "study.base_pay": "Pay per hour",
    "recruiting.signed_links": "Signed links",
    "": "Recruiter ids",
}


def checklist(study: Study) -> list[Check]:
    """Return the checklist's lines. A line that is "needed" keeps the study from being opened."""
    task = task_of(study)
    checks = {
        "study.consent": _check(study, "study.consent", "It has your own consent text.", "done"),
        "recruiting.completion_code": _completion_code(study),
        "study.base_pay": _pay_per_hour(study),
    }
    if study.recruiting.prolific:
        checks["recruiting.no_consent_code"] = _codes_for_leaving(study)
    for name, obstacle in obstacles_to_opening(study).items():
        checks[name] = _check(study, name, in_page_words(obstacle, study), "needed")
    return [*checks.values(), *(() if study.is_frozen else task.checklist(study))]


def _completion_code(study: Study) -> Check:
    recruiting, name = study.recruiting, "recruiting.completion_code"
    if recruiting.finish_url:
        return _check(study, name, "The last page leads to your recruiter's address.", "done")
    if recruiting.completion_code:
        return _check(study, name, f"The last page shows {recruiting.completion_code}.", "done")
    text = "There is none. A lab study needs none, but people from a recruiter do."
    return _check(study, name, text, "advised")


def _codes_for_leaving(study: Study) -> Check:
    r = study.recruiting
    has_all = r.no_consent_code and r.incompatible_device_code and r.withdrawal_code
    text = (
        "After 21 days, Prolific also approves and pays those who declined, withdrew or had too "
        "small a window. Give each of these a code there, with the action “request a return”."
    )
    return _check(study, "recruiting.no_consent_code", text, "done" if has_all else "advised")


def _pay_per_hour(study: Study) -> Check:
    pay, minutes = study.general.base_pay, task_of(study).minutes(study)
    timing = f"the {minutes:g} minutes that the consent page promises"
    # A researcher who clicks through a preview must not make the pay look better.
    if (measured := median_minutes(study)) and measured[0] > minutes:
        minutes = measured[0]
        timing = f"{minutes:.1f} minutes, the median of {measured[1]}, and not {timing}"
    if not (pay or study.recruiting.prolific):
        return _check(study, "study.base_pay", "The study has no base pay.", "done")
    hourly = round(pay * 60 / Decimal(minutes), 2)
    text = f"{format_money(hourly, study)} before bonuses: {format_money(pay, study)} for {timing}."
    if hourly < (least := PROLIFIC_MINIMUM_PER_HOUR.get(study.general.currency, Decimal(0))):
        text += f" Prolific asks for at least {format_money(least, study)} an hour."
    return _check(study, "study.base_pay", text, "advised" if hourly < least else "done")


def _check(study: Study, setting: str, text: str, status: Status) -> Check:
    page, field = ("settings", f"id_{setting}") if setting else ("housekeeping", "copy")
    link = f"{reverse(page, args=[study.slug])}#{field}"
    return Check(TITLES[setting], text, link, status)
