"""Questionnaires and German, on a phone."""

from playwright.sync_api import expect

from tests.browser.conftest import SHORT
from tests.browser.test_accessibility import audit

EVERY_KIND = f"""{SHORT}
[study]
language = "de"
sentences = [{{ english = "Continue", text = "<b>Los</b>" }}]
[[questionnaires]]
name = "vorher"
when = "before"
introduction = "Bitte antworten Sie **spontan**."
questions = [
  {{ name = "trust", text = "Ich vertraue KI.", kind = "scale", points = 11 }},
  {{ name = "mood", text = "Wie?", kind = "scale", points = 3, labels = ["mau", "so so", "gut"] }},
  {{ name = "job", text = "Beruf?", kind = "choice", options = ["Ärztin", "{"Sehr" * 20}"] }},
  {{ name = "height", text = "Größe in Metern?", kind = "number", min = 0.5, max = 2.5 }},
  {{ name = "method", text = "Wohnort?", kind = "text", max_length = 80 }},
  {{ name = "more", text = "Sonst noch etwas?", kind = "text" }},
]
"""


def test_every_kind_fits_a_phone_passes_axe_and_survives_a_reload(person, load):
    study, page = load(EVERY_KIND), person.page
    person.skip_to("vorher", study.previews, "top1")
    page.set_viewport_size({"width": 320, "height": 640})
    (highest := page.get_by_role("radio", name="11 Stimme voll zu")).check()
    page.get_by_role("radio", name="so so").check()
    page.get_by_label("Größe").fill("180")
    page.get_by_label("Wohnort? (freiwillig)").fill("Köln")
    page.reload()
    expect(highest).to_be_checked()
    person.press("<b>Los</b>")
    expect(page.locator(".errorlist")).to_have_text(
        ["Wählen Sie eine Antwort.", "Geben Sie eine Zahl von 0,5 bis 2,5 ein."]
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    audit(person)
    page.get_by_role("radio", name="Ärztin").check()
    page.get_by_label("Größe").fill("1,80")
    person.press("<b>Los</b>")
    person.arrive_at("instructions")
    assert study.column("questionnaires", "answer") == ["11", "2", "Ärztin", "1.8", "Köln", ""]
