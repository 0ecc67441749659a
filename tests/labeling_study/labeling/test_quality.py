from tests.labeling_study.visitor import Visitor


def test_flags_follow_their_rules_and_only_those_of_the_protocol_exclude(make_study, export):
    study = make_study('[trials]\nattention_checks = 1\n[quality]\nexclude = ["Too_Fast"]')
    _, hasty, absent = (Visitor(study).consent().go_to(p) for p in ("complete", *["trials-1"] * 2))
    while hasty.due:
        hasty.api("answers", hasty.answer_for(0) | {"response_ms": 900})
    event = {"page": "trials-1", "trial": 1, "duration_ms": 21_000}
    absent.api(
        "events", {"events": [event | {"kind": k, "token": k * 2} for k in ("away", "paste")]}
    )
    absent.go_to("complete")
    assert [(p["flags"], p["excluded_by_protocol"]) for p in export(study)["participants"]] == [
        ("", "0"),
        ("too_fast same_answer attention", "1"),
        ("away outside_help", "0"),
    ]
