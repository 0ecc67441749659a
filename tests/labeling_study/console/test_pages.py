from tests.labeling_study.visitor import Visitor


def test_what_a_participant_typed_stays_text_in_the_console(study, researcher):
    typed = '=1+1 "3-5"\n<script>alert(1)</script> 🙂'
    visitor = Visitor(study).consent().go_to("survey")
    event = {"token": "12345678", "kind": "query", "page": "survey", "detail": {"text": typed}}
    visitor.api("events", {"events": [event]})
    visitor.send(strategy=typed, pay_1=1)
    page = researcher.get(f"/console/s/{study.slug}/monitor/real/1/?page=99").text
    assert page.count("=1+1 &quot;3-5&quot;\n&lt;script&gt;alert(1)&lt;/script&gt; 🙂") == 2
