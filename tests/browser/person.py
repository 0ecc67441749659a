"""What a participant does in Chromium."""

import os
import shutil

from playwright.sync_api import expect

QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
RIGHT_ANSWERS = ["Press Search", "exactly the correct label", "Any label, whether"]


def chromium_path(playwright):
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    own = playwright.chromium.executable_path
    return next(filter(None, found), own if os.access(own, os.X_OK) else None)


class Person:
    def __init__(self, page):
        self.page = page
        self.field = page.get_by_role("combobox", name="Label")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def arrive_at(self, page_name):
        expect(self.page.locator("body")).to_have_attribute("data-page", page_name)
        self.page.wait_for_load_state()

    def await_trial(self, number=None):
        if number:
            expect(self.page.locator("#count")).to_contain_text(f"Picture {number} of")
        expect(self.page.locator("#trial")).to_have_attribute("aria-busy", "false")

    def consent(self, link, condition=None):
        self.page.goto(link)
        if condition:
            self.page.get_by_role("link", name=condition, exact=True).click()
        self.press("I agree, start")
        self.arrive_at("instructions")

    def reach_practice(self, link, condition=None):
        self.consent(link, condition)
        self.press("Continue")
        self.press("Start the practice")
        self.await_trial()

    def practise(self):
        self.pick_from_dropdown("tabb", "tabby")
        self.pick_by_keyword("retriever", "golden retriever")
        if self.predictions().count():
            self.pick_bottom_up()
        self.submit()

    def reach_trials(self, link, condition=None):
        self.reach_practice(link, condition)
        self.practise()
        self.pass_comprehension()
        self.press("Begin")
        self.await_trial(1)

    def pass_comprehension(self):
        self.arrive_at("comprehension")
        for answer in RIGHT_ANSWERS:
            for option in self.page.get_by_role("radio", name=answer).all():
                option.check()
        self.press("Continue")

    def predictions(self):
        return self.page.locator(".prediction")

    def node(self, name):
        label = self.page.get_by_text(name, exact=True)
        return self.page.get_by_role("treeitem").filter(has=label)

    def pick_from_dropdown(self, typed, name):
        self.field.fill(typed)
        self.page.get_by_role("listbox").get_by_text(name, exact=True).first.click()

    def search(self, typed):
        self.field.fill(typed)
        self.press("Search")

    def pick_by_keyword(self, typed, name):
        self.search(typed)
        self.node(name).click()

    def pick_bottom_up(self):
        name = self.predictions().first.locator(".name").inner_text()
        self.predictions().first.click()
        self.node(name).click()
        return name

    def submit(self):
        with self.page.expect_response("**/api/answers/"):
            self.press("Submit")

    def answer(self, number, name="tabby"):
        self.await_trial(number)
        self.pick_from_dropdown(name, name)
        self.submit()

    def finish_survey(self, amount="1", strategy=""):
        self.arrive_at("survey")
        for field in self.page.get_by_label("most you would pay").all():
            field.fill(amount)
        self.page.get_by_label("How did you go about").fill(strategy)
        self.press("Finish")

    def await_events_sent(self):
        for _ in range(100):
            keys = self.page.evaluate("Object.keys(localStorage)")
            if not any(key.startswith("event") for key in keys):
                return
            self.page.wait_for_timeout(100)
        raise TimeoutError
