"""Whole studies in Firefox and in WebKit, the engine of Safari, under Selenium."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.browser.conftest import PATIENCE_MS

pytestmark = pytest.mark.slow

SHORT = """[study]
comprehension = false
[[conditions]]
name = "a"
display = "top_k"
k = 2
[trials]
count = 2
practice = 0
"""
BUTTONS = f'{SHORT}answer = "buttons"\nconfidence = true\n'
IS_IN_VIEW = """const { top, left, bottom, right } = arguments[0].getBoundingClientRect();
return top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth"""


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"needs {names[0]} on the PATH")


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


@contextmanager
def webkit():
    driver = program("WebKitWebDriver")
    # WebKitGTK has no headless mode. Xvfb prints the number of the free display that it took.
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1366x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = os.environ | {
                "DISPLAY": f":{screen.stdout.readline().strip()}",
                "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
            }
            service = webdriver.WebKitGTKService(driver, env=environment)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as browser:
                yield browser
        finally:
            screen.terminate()


class Visitor:
    """What a participant does, in a browser that Selenium drives."""

    def __init__(self, browser):
        self.browser = browser
        # Selenium would wait for ever on a WebKit that does not reply.
        browser.command_executor.client_config.timeout = 2 * PATIENCE_MS / 1000
        self.wait = WebDriverWait(
            browser, PATIENCE_MS / 1000, 0.05, [StaleElementReferenceException]
        )

    def find(self, selector, text=""):
        """Wait for an element that holds this text, and can be seen and used."""

        def usable(browser):
            found = browser.find_elements(By.CSS_SELECTOR, selector)
            return [e for e in found if e.is_displayed() and e.is_enabled() and text in e.text]

        return self.wait.until(usable, f"No {selector} has “{text}”")[0]

    def press(self, name):
        self.find("button", name).click()

    def begin(self, link):
        self.browser.get(link)
        self.press("I agree, start")
        for page_name in ("instructions", "display-1", "ready-1"):
            self.find(f"[data-page={page_name}] .primary").click()

    def await_trial(self, number):
        self.find("#count", f"Picture {number} of 2")
        self.find("#trial[aria-busy=false]")
        for part in ("#stimulus", ".prediction", "#submit"):
            assert self.browser.execute_script(IS_IN_VIEW, self.find(part))

    def finish(self):
        self.find("[data-page=survey] input:not([type=hidden])").send_keys("1")
        self.press("Finish")
        self.find("[data-page=complete] h1")


@pytest.fixture(scope="module", params=[firefox, webkit])
def visitor(request):
    with request.param() as browser:
        browser.set_window_size(1366, 800)
        yield Visitor(browser)


def test_a_study_with_search(visitor, load, few_bundle):
    study = load(SHORT, few_bundle)
    visitor.begin(study.link)
    visitor.await_trial(1)
    visitor.find("#query").send_keys("melan")
    visitor.find(".suggestion", "melanoma").click()
    visitor.press("Submit")
    visitor.await_trial(2)
    name = visitor.find(".prediction .name").text
    visitor.find(".prediction").click()
    visitor.find("[role=treeitem]", name).click()
    visitor.press("Submit")
    visitor.finish()
    chosen = [(row["chosen_name"], row["found_by"]) for row in study.export()["responses"]]
    assert chosen == [("melanoma", "dropdown"), (name, "bottom_up")]


def test_a_study_with_buttons(visitor, load, few_bundle):
    study = load(BUTTONS, few_bundle)
    visitor.begin(study.link)
    visitor.await_trial(1)
    visitor.find(".choice", "melanoma").click()
    visitor.find("#confidence [value='2']").click()
    visitor.press("Submit")
    visitor.await_trial(2)
    for key in ("3", Keys.ENTER, "5", Keys.ENTER):
        visitor.browser.switch_to.active_element.send_keys(key)
    visitor.finish()
    rows = study.export()["responses"]
    chosen = [(row["chosen_name"], row["confidence"]) for row in rows]
    assert chosen == [("melanoma", "2"), ("lentigo", "5")]
    for row in rows:
        picture = few_bundle.candidates[row["stimulus"]].blocks[0]
        scale = min(1, 500 / picture.width, 375 / picture.height)
        assert float(row["drawn_width"]) == pytest.approx(scale * picture.width, abs=0.1)


def test_a_counting_study(visitor, counting):
    study = counting()
    visitor.browser.get(study.link)
    visitor.press("I agree, start")
    visitor.find("[data-page=instructions] .primary").click()
    for _ in range(2):
        for button, number in (("Show the picture", "8"), ("Show it again", "9")):
            visitor.press(button)
            visitor.find("#middle").send_keys(number, Keys.ENTER)
        visitor.find("#ask", "final")
        visitor.find("#middle").send_keys("10", Keys.ENTER)
        visitor.press("Continue")
    visitor.find("[data-page=complete] h1")
    rounds = study.export()["rounds"]
    assert [row["look"] for row in rounds] == ["whole", "whole", ""] * 2
