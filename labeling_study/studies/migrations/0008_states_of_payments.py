from typing import Any

from django.db import migrations

LEFT_TO_YOU = "not sent, as Prolific's records differ from the ledger"
PAYABLE = ["APPROVED", "AWAITING REVIEW", "TIMED OUT", "RETURNED", ""]


def give_each_payment_its_state(apps: Any, editor: Any) -> None:
    studies, people, batches, payments = (
        apps.get_model("studies", name).objects.using(editor.connection.alias)
        for name in ("Study", "Participant", "Batch", "Payment")
    )
    payments.filter(batch__kind__in=["approval", "approved"]).update(part="reward")
    payments.filter(batch__sent_at__isnull=False).update(state="awaited")
    payments.filter(batch__paid_at__isnull=False).update(state="paid")
    payments.filter(state="paid", batch__kind="approved").update(state="seen")
    people.filter(is_confirmed=True).exclude(recruiter_status__in=PAYABLE).update(
        decisions="accept"
    )
    # Someone who was rejected after their batch was made is no longer in its lines.
    rejected = people.exclude(recruiter_status__in=PAYABLE).filter(is_confirmed=False)
    shown = payments.filter(state="open", batch__prolific_study="")
    shown.filter(participant__in=rejected).update(state="struck")

    for study in studies.all():
        recruiting = study.settings["recruiting"]
        # These were to be looked up by hand. A review now does that.
        for batch in batches.filter(study=study, paid_at=None, cancelled_at=None):
            if batch.history and batch.history[-1]["act"] == LEFT_TO_YOU:
                batch.prolific_study = recruiting.get("prolific_study", "")
                batch.save()
        parameter = recruiting.get("id_parameter", "").upper()
        if recruiting.get("prolific") or parameter in ("", "PROLIFIC_PID"):
            # An approval that failed was not paid. The researcher decides whether it is owed again.
            failed = payments.filter(batch__study=study, part="reward", state__in=["paid", "seen"])
            failed = failed.exclude(
                participant__recruiter_status__in=["", "ACTIVE", "AWAITING REVIEW", "APPROVED"]
            )
            people.filter(payments__in=failed).update(decisions="hold")
            failed.update(state="struck")


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0007_ledger"),
    ]

    operations = [
        migrations.RunPython(give_each_payment_its_state),
    ]
