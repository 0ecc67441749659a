"""Give stored answers their score and what was shown, by the rules of the release that saved them.

Those rules are spelled out here, so that a later change to a display can't alter past data.
"""

import json
from collections import defaultdict
from typing import Any

from django.conf import settings
from django.db import migrations
from django.db.models import F

from stimuli_pipeline.bundle import Bundle, Candidate

IDS_AT_A_TIME = 500


def shown_in(bundle: Bundle, condition: Any, candidate: Candidate, alpha: Any, reply: Any) -> Any:
    labels = list(reply)
    if condition["display"] == "top_k":
        labels = bundle.ranking(candidate)[: condition["k"]]
    elif condition["display"] == "set":
        asked = condition.get("method"), alpha or condition.get("alpha")
        kind = bundle.manifest.set_kind(*asked, condition.get("coverage_for"))
        assert kind
        labels, alpha = bundle.set_labels(candidate, kind), kind.alpha
    if condition.get("order") == "name":
        labels.sort(key=lambda label: bundle.tree.leaf(label).name.casefold())
    elif condition.get("order") == "class":
        labels.sort()
    has_note = condition.get("note") and candidate.note
    return {"labels": labels, "alpha": alpha, "explanations": ["note"] if has_note else []}


def fill_in(apps: Any, schema_editor: Any) -> None:
    answers, trials, materials = (
        apps.get_model("labeling", name).objects.using(schema_editor.connection.alias)
        for name in ("Answer", "Trial", "Materials")
    )
    trials.filter(in_feedback=True).update(closing="feedback")
    answers.filter(label=F("trial__true_label")).update(correct=True, score=1)
    for held in materials.select_related("study"):
        conditions = {c["name"]: c for c in held.study.settings["conditions"]}
        aided = [name for name, condition in conditions.items() if condition["display"] != "none"]
        own = answers.filter(trial__participant__study=held.study, trial__condition__in=aided)
        own = own.exclude(trial__candidate="").exclude(step=1, trial__steps__gt=1)
        ids = defaultdict(list)
        of_trial = (f"trial__{n}" for n in ("condition", "candidate", "alpha", "dialogue__ai_sets"))
        for pk, step, *trial, replies in own.values_list("pk", "step", *of_trial).iterator():
            ids[*trial, json.dumps(replies[step - 2] if replies else [])].append(pk)
        if not ids:
            continue
        bundle = Bundle(settings.HOME / "bundles" / held.bundle_checksum)
        for (name, candidate, alpha, reply), pks in ids.items():
            stimulus = bundle.candidates[candidate]
            shown = shown_in(bundle, conditions[name], stimulus, alpha, json.loads(reply))
            for start in range(0, len(pks), IDS_AT_A_TIME):
                answers.filter(pk__in=pks[start : start + IDS_AT_A_TIME]).update(shown=shown)


class Migration(migrations.Migration):
    dependencies = [("labeling", "0009_judged_answers")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
