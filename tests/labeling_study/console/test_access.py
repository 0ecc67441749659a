"""Walk every URL, as a stranger and as a participant."""

import re
from uuid import UUID

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from labeling_study.backups.databases import stored_models
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.models import Participant
from labeling_study.studies.payments.batches import make_batch
from tests.labeling_study.visitor import Visitor, from_prolific

SECRETS = re.compile(r"victim5f|victim's words|P0001|true_label|(easy|hard)\W+(small|large)|pass=")
UPLOAD = UUID(int=0)
FORM = {"state": "closed", "batch": "bonus", "decision": "keep", "name": "me", "copy": "mine"}


def routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def urls(study, key):
    """A route with a new kind of part fails here, until it is given a value."""
    parts = {
        **{"slug": study.slug, "key": key, "token": "x", "cohort": "real", "number": 1},
        **{"name": study.materials.stimuli[0], "label": 1, "place": 0, "position": 5},
        "upload": UPLOAD,
    }
    return [re.sub(r"<\w+:(\w+)>", lambda part: str(parts[part[1]]), route) for route in routes()]


def rows():
    return {model: list(model.objects.order_by("pk").values()) for model in stored_models()}


@pytest.fixture
def victim(study):
    Visitor(study).consent().go_to("survey").send(strategy="victim's words", pay_1=1)
    make_batch(study, "real", "direct")
    return from_prolific(study, "victim5f").go_to("trials-1")


@pytest.mark.parametrize("who", ["stranger", "participant"])
def test_nobody_reaches_the_console_an_answer_key_or_another_s_data(study, victim, who):
    me = Visitor(study).consent().go_to("trials-1") if who == "participant" else Visitor(study)
    own_key = me.record.key if who == "participant" else "0" * 32
    before = rows()
    for url in urls(study, "0" * 32):
        for method in (me.client.get, me.client.post, me.client.put):
            response = method(url, FORM)
            assert not SECRETS.search(response.text), url
            if url == "/console/logout/" and method != me.client.post:
                assert response.status_code == 405
            elif url.startswith("/console/") and not url.startswith(
                ("/console/login", "/console/inv")
            ):
                assert response.url.startswith("/console/login/"), url
            elif "/p/" in url or "/x/" in url:
                assert response.status_code in (404, 405, 415), url
    assert rows() == before
    for url in urls(study, own_key):
        response = me.client.get(url, follow=True)
        assert not SECRETS.search(response.content.decode(errors="ignore")), url
        assert victim.record.key.encode() not in response.content
        assert "/pictures/" not in url or response.status_code == 404


def test_a_researcher_reaches_every_console_page_that_the_walk_tries(study, victim, researcher):
    console = [url for url in urls(study, "") if url.startswith("/console/")]
    codes = {url: researcher.get(url, follow=True).status_code for url in console}
    assert len(codes) > 20
    assert {url: code for url, code in codes.items() if code != 200} == {
        "/console/logout/": 405,
        "/console/invitation/x/": 404,
        f"/console/new/labeling/{UPLOAD}/files/": 405,
        f"/console/new/labeling/{UPLOAD}/report.html": 404,
        f"/console/s/{study}/analysis/report.html": 404,
        f"/console/s/{study}/analysis/results.zip": 404,
        f"/console/s/{study}/error-rates/": 404,
    }


def test_no_field_or_forged_pass_chooses_a_condition_or_a_cohort(study, make_study):
    wishes = {"cohort": "preview", "arm": "raps", "condition": "raps", "pass": "x"}
    for _ in range(4):
        visitor = Visitor(study)
        visitor.client.post(visitor.link, visitor.consent_form() | wishes)
    assert len(set(Participant.objects.filter(cohort="real").values_list("arm"))) == 4
    own = CohortToken().sign(study)
    forged = (
        CohortToken("preview", "raps").sign(make_study()).split(":")[0] + ":" + own.split(":")[1]
    )
    assert Client().get(f"{study.get_absolute_url()}?pass={forged}").status_code == 404
    assert Client().get(f"{study.get_absolute_url()}preview/{own}/").status_code == 404


def test_a_key_opens_nothing_in_another_study(study, victim, make_study):
    other = victim.url.replace(study.slug, make_study().slug)
    assert Client().get(other).status_code == 404
