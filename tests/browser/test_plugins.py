"""The example plug-in, installed as a package of its own, and then taken away again."""

import subprocess
import sys
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from tests.browser.person import Person
from tests.host import CHECKOUT, Host

BET = CHECKOUT / "docs" / "bet"
CONFIG = """
questionnaires = []
[study]
language = "de"
comprehension = false
[trials]
answer = "bet"
count = 6
practice = 0
bonus_per_correct = 0.25
[[conditions]]
name = "top1"
display = "top_k"
k = 1
"""


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path / "host")
    options = "--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "plugins"
    subprocess.run([sys.executable, "-m", "pip", "install", *options, BET], check=True)
    host.environment["PYTHONPATH"] = str(tmp_path / "plugins")
    yield host
    host.kill()


def test_the_bet_is_short():
    files = [path for path in BET.rglob("*.*") if path.suffix != ".pyc"]
    assert sum(len(path.read_text("utf-8").splitlines()) for path in files) < 150


@pytest.mark.slow
def test_a_bet_is_placed_paid_and_exported_even_without_its_plug_in(host, chromium, few_bundle):
    person = Person(chromium.new_page())
    slug, previews = host.load(few_bundle.folder, CONFIG)
    host.serve()
    person.skip_to("trials-1", previews, "top1")
    for number, stake in enumerate(["50%", "100%", "0%"], start=1):
        expect(person.page.locator("#count")).to_contain_text(f"Bild {number} von")
        person.await_trial()
        person.predictions().click()
        person.page.get_by_role("group", name="Ihr Einsatz").get_by_label(stake, exact=True).check()
        with person.page.expect_response("**/api/answers/"):
            person.page.locator("#submit").click()
    person.page.close()
    files, bonus = host.export(slug), Decimal(0)
    assert [row["stake"] for row in files["responses"]] == ["50", "100", "0"]
    for row in files["responses"]:
        stake = Decimal(row["stake"]) / 100
        assert Decimal(row["bet_score"]) == (1 + stake if row["correct"] == "1" else -stake)
        bonus = max(0, bonus + Decimal(row["bet_score"]) / 4)
    assert abs(Decimal(files["participants"][0]["bonus"]) - bonus) <= Decimal("0.005")

    host.kill()
    del host.environment["PYTHONPATH"]
    host.run("backup", "--out", "backup.zip")
    assert [row["values"] for row in host.export(slug)["responses"]] == ["[50]", "[100]", "[0]"]
