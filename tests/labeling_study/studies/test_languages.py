import json
import re
import tomllib

import pytest
from django.test import Client

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.errors import StudyError
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.studies.design.consent_text import consent_text
from labeling_study.studies.design.protocol import protocol_of
from labeling_study.studies.design.settings_file import parse_settings
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.language.catalogs import all_sentences, forms_of
from labeling_study.studies.language.own_words import PLACEHOLDER
from labeling_study.studies.models import Participant, Study
from tests.commands import refusal, run
from tests.labeling_study.conftest import SHORT
from tests.labeling_study.console.tab import Tab
from tests.labeling_study.visitor import Visitor, at_once, preview

GERMAN = '[study]\nlanguage = "de"\ncurrency = "€"\n'
SECONDS = "The picture will show here for {count} second, just after a cross."


def replacing(english, text, language="en"):
    sentence = f"{{ english = {json.dumps(english)}, text = {json.dumps(text)} }}"
    return f'[study]\nlanguage = "{language}"\nsentences = [{sentence}]\n'


def entrance(study):
    return Client().get(study.get_absolute_url()).text


def test_a_german_study_is_german_wherever_a_participant_lands(make_study, researcher):
    study = make_study(SHORT + GERMAN + "minutes = 7.5\n")
    overview = "Das dauert etwa 7,5 Minuten. Sie erhalten 4,00\xa0€ für den Abschluss"
    assert '<html lang="de"' in entrance(study)
    assert overview in entrance(study)
    assert overview in json.loads(protocol_of(study))["consent"]
    visitor = preview(study, "raps").go_to("survey")
    assert "Betrag von 0\xa0€ bis 8,00\xa0€" in visitor.send(pay_1="9").text
    assert "Vielen Dank" in visitor.client.get(visitor.send(pay_1="1,50 €").url).text
    assert "führt ins Leere" in visitor.client.get(f"/s/{study}/p/{'0' * 32}/").text
    assert "Cookies werden" in Client(enforce_csrf_checks=True).post(visitor.url).text
    console = researcher.get(f"/console/s/{study}/").text
    assert '<html lang="en"' in console
    assert "The German is machine-translated." in console


def test_the_english_overview_is_as_stored_protocols_have_it(make_study):
    stored = "bonus_per_correct = 0\n[study]\nbase_pay = 1000\nshow_zero_pay = true\n"
    assert consent_text(make_study(SHORT + stored)).text.startswith(
        "You will look at 4 pictures and choose the best label for each. This takes about 9 "
        "minutes. You earn $1000.00 for finishing, and $0.00 more for each correct label.\n"
    )


def test_studies_on_one_server_keep_their_own_words(make_study):
    configs = ["", GERMAN, replacing("Welcome", "Howdy"), replacing("Welcome", "Servus", "de")]
    studies = [make_study(SHORT + config) for config in configs]

    def headings(study):
        return {re.search("<h1>(.*)</h1>", entrance(study))[1] for _ in range(5)}

    found = at_once(*(lambda study=study: headings(study) for study in studies))
    assert found == [{"Welcome"}, {"Willkommen"}, {"Howdy"}, {"Servus"}]
    assert "leads nowhere" in Client().get("/s/none/").text


@pytest.mark.parametrize("english", ["Withdraw", "Progress", "Finish", "Saving…"])
def test_a_translation_stays_text(make_study, english):
    study = make_study(SHORT + replacing(english, '"></script><b>100% & more'))
    visitor = preview(study, "baseline").go_to("survey")
    html = visitor.client.get(visitor.url).text
    assert "<b>" not in html
    assert "&lt;b&gt;100% &amp; more" in html or r"\u003Cb\u003E100% \u0026 more" in html


def test_a_new_language_is_made_from_the_template_and_needs_no_file_later(
    tmp_path, transactional_db
):
    run("init", po := tmp_path / "pl.po", "--language", "pl")
    (config := tmp_path / "study.toml").write_text(
        '[study]\nlanguage = "pl"\ntranslation = "pl.po"\nconsent = "Tak."\ncurrency = "zł"\n'
        "minutes = 22"
    )
    command = ["create_counting_study", "--slug", "pl", "--config", config]
    assert 'no translations for the language "pl"' in refusal(*command)
    text = po.read_text()
    for english, start in [
        ("This takes about %(minutes)s minute.", "%(minutes)s"),
        (SECONDS, "{count}"),
    ]:
        forms = [f'msgstr[{n}] "{start} {w} (5%)"' for n, w in enumerate(["raz", "kilka", "wiele"])]
        before, found, after = text.partition(f'msgid "{english}"')
        empty = 'msgstr[0] ""\nmsgstr[1] ""\nmsgstr[2] ""'
        text = before + found + after.replace(empty, "\n".join(forms), 1)
    po.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert "Sentences with no translation are shown in English" in run(*command)
    po.unlink()
    html = entrance(study := Study.named("pl"))
    assert "22 kilka (5%) You earn 3,00\xa0zł" in html
    for_scripts = json.loads(re.search(r'id="translations"[^>]*>(.*?)<', html)[1])
    assert {name: form.split()[1] for name, form in for_scripts[SECONDS].items()} == {
        "one": "raz",
        "few": "kilka",
        "many": "wiele",
        "other": "kilka",
    }
    assert "kilka" in json.loads(protocol_of(study))["settings"]["study"]["translation"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[study]\nlanguage = "fr"', 'no translations for the language "fr".*init fr.po'),
        ('[study]\nlanguage = "German"', '"German" is no language code'),
        ('[study]\nlanguage = "de@euro"', "no language code"),
        ('[study]\ntranslation = "Bonjour"', "not the text of a .po file"),
        ('[study]\ntranslation = "fr.po"', "paste its text in place of its name"),
        (
            """[study]\ntranslation = '''msgid ""\nmsgstr "Language: fr\\n"\n'''""",
            'the translation is for "fr", but language is "en"',
        ),
        (replacing("Thank you!", "Thanks"), 'no page has .* The nearest is "Thank you"'),
        (replacing("Thank you", "Thanks, %(name)s"), r"no placeholder %\(name\)s. It has none"),
        (replacing("Thank you", " "), "needs a text"),
        (replacing("You earn %(pay)s for finishing.", "%(pay)d"), r"Its placeholders are %\(pay"),
        (replacing("You earn %(pay)s for finishing.", "Paid."), "lacks the placeholder"),
        (replacing(SECONDS, "{anzahl} s", "de"), "no placeholder {anzahl}"),
        (replacing(SECONDS, ["{count}"] * 3), "needs 2 plural forms"),
        (
            replacing("You earn <strong>%(pay)s</strong> for finishing.", "<strong>%(pay)s"),
            "must keep the tags",
        ),
    ],
)
def test_a_faulty_language_is_refused_when_the_study_is_made(config, message):
    with pytest.raises(StudyError, match=message):
        parse_settings(StudyFile, "study.toml", config.encode())


def test_a_frozen_study_outlives_a_sentence_that_an_upgrade_reworded(make_study, researcher):
    Visitor(study := make_study(SHORT + replacing("Welcome", "Howdy"))).consent()
    study.refresh_from_db()
    study.settings["study"]["sentences"].append({"english": "Gone", "text": "Fort"})
    Study.objects.filter(pk=study.pk).update(settings=study.settings, revision="upgraded")
    assert "Howdy" in entrance(study)
    assert Tab(researcher, study).save(recruiting__completion_code="NEW")
    assert Study.named(study.slug).recruiting.completion_code == "NEW"


def test_a_study_that_pays_nothing_never_speaks_of_money(make_study):
    study = make_study(SHORT + "bonus_per_correct = 0\n[study]\nbase_pay = 0\n")
    visitor = preview(study, "raps")
    seen = [entrance(study), visitor.client.get(f"{visitor.url}withdraw/").text]
    for page in pages_of(visitor.record):
        seen += [visitor.go_to(page.name).client.get(visitor.url).text, visitor.api("trial").text]
    seen.append(visitor.client.post(f"{visitor.url}withdraw/", follow=True).text)
    words = re.sub(r'<[^>]*>|"\w+":', " ", " ".join(seen))
    assert "How did you go about" in words
    assert re.findall(r"(?i).{,30}(?:\$|\b(?:pay|paid|earn|bonus)).{,30}", words) == []


def test_a_study_that_was_stored_paying_nothing_goes_on_saying_so(make_study):
    study = make_study(SHORT + "bonus_per_correct = 0\n[study]\nbase_pay = 0\n")
    del study.settings["study"]["show_zero_pay"]
    study.save()
    assert "You earn $0.00 for finishing" in consent_text(Study.named(study.slug)).text


def in_no_words():
    """Return settings that turn each word of every sentence into a dot."""
    kept = rf"({PLACEHOLDER.pattern}|<[^>]*>)|[^\W\d]+"
    sentences = [
        f"{{ english = {json.dumps(english)}, text = "
        f"{json.dumps(re.sub(kept, lambda word: word[1] or '.', forms_of(message.id)[-1]))} }}"
        for english, message in all_sentences().items()
    ]
    return f'[study]\nconsent = "1"\ncomprehension = true\nsentences = [{",".join(sentences)}]\n'


def words_on_every_page(visitor):
    """Return the words that the server puts on a participant's pages, also after a wrong form."""
    seen, people = [entrance(visitor.study)], Participant.objects.filter(pk=visitor.record.pk)
    for page in pages_of(visitor.record):
        people.update(page=page.name)
        seen.append(visitor.client.get(visitor.url).text)
        seen.append(visitor.send(question1="9", pay_2="?", answer_age="?").text)
    assert len(seen) > 10
    html = re.sub(r'(?s)<script.*?</script>|translate="no">[^<]*', ">", " ".join(seen))
    return set(re.findall(r"[A-Za-z]{2,}", re.sub(r"<[^>]*>|&\w+;", " ", html)))


def test_every_word_that_the_server_writes_can_be_replaced(make_study):
    age = (
        '[[questionnaires]]\nname = "a"\nquestions = [{name = "age", text = "?", kind = "number"}]'
    )
    counting = create_study("c", CountingFile.model_validate(tomllib.loads(in_no_words() + age)))
    assert words_on_every_page(preview(counting, "A")) == set()
    phases = "exposure_ms = 500\ntime_limit_seconds = 9\n"
    labeling = make_study(SHORT + phases + in_no_words() + 'design = "within"')
    assert words_on_every_page(preview(labeling, "baseline+top1+raps+top10")) == set()
