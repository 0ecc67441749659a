"""What a participant does in Chromium."""

import os
import shutil

from playwright.sync_api import expect

from tests.browser.shortcuts import RIGHT_ANSWERS, join

# The first three are parts of Chromium that take half the time of opening a window. The rest are
# among those that Playwright turns off, since this list replaces its own.
UNUSED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "HttpsUpgrades,MediaRouter,OptimizationHints,PaintHolding,RenderDocument,Translate"
)
QUIET_FLAGS = [
    f"--disable-features={UNUSED_FEATURES}",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
STORED = """() => ["localStorage", "sessionStorage"].flatMap((name) => {
    const storage = window[name];
    const keys = Object.keys(storage).filter((key) => !key.startsWith("filler"));
    return keys.map((key) => `${key} ${storage[key]}`);
})"""
BLOCK_STORAGE = """for (const name of ["localStorage", "sessionStorage"]) {
    Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });
}"""
FILL_STORAGE = """() => {
    for (let size = 2 ** 22; size >= 1; size /= 2) {
        try { localStorage.setItem(`filler${size}`, "x".repeat(size)); } catch {}
    }
}"""


def chromium_path(playwright):
    # The headless shell comes first, as it takes the least CPU time.
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    found = map(shutil.which, names)
    own = playwright.chromium.executable_path
    return next(filter(None, found), own if os.access(own, os.X_OK) else None)


class Person:
    def __init__(self, page):
        self.page = page
        self.field = page.get_by_role("combobox", name="Label")
        self.guess_field = page.get_by_label("the middle of three numbers")
        self.amount = page.get_by_label("most you would pay")
        self.strategy = page.get_by_label("How did you go about")
        self.caught_up = page.get_by_text("You had already gone on in another tab")
        self.retrying = page.get_by_text("Retrying")

    def new_tab(self):
        tab = Person(self.page.context.new_page())
        tab.page.goto(self.page.url)
        return tab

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

    def skip_to(self, page_name, link, condition=None):
        self.page.goto(join(link, condition, page_name))

    def reach_practice(self, link, condition=None):
        self.skip_to("practice-1", link, condition)
        self.await_trial()

    def practise(self):
        self.pick_from_dropdown("tabb", "tabby")
        self.pick_by_keyword("retriever", "golden retriever")
        if self.predictions().count():
            self.pick_bottom_up()
        self.submit()

    def reach_trials(self, link, condition=None):
        self.skip_to("trials-1", link, condition)
        self.await_trial(1)

    def pass_comprehension(self):
        self.arrive_at("comprehension")
        for answer in RIGHT_ANSWERS:
            for option in self.page.get_by_role("radio", name=answer).all():
                option.check()
        self.press("Continue")

    def predictions(self):
        return self.page.locator(".prediction")

    def choices(self):
        return self.page.locator(".choice[aria-pressed]:visible")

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
        for field in self.amount.all():
            field.fill(amount)
        self.strategy.fill(strategy)
        self.press("Finish")

    def guess(self, number):
        expect(self.guess_field).to_be_focused()
        self.guess_field.fill(str(number))
        self.guess_field.press("Enter")

    def look_and_guess(self, number):
        self.page.get_by_role("button", name="Show").click()
        self.guess(number)

    def lose_replies(self, url, times=1):
        """Let the next POST requests to `url` reach the server, and lose their replies."""
        lost = []

        def lose(route):
            if route.request.method != "POST" or len(lost) == times:
                return route.fallback()
            lost.append(route.fetch(max_redirects=0))
            return route.abort()

        self.page.route(url, lose)
        return lost

    def fail_posts(self, url):
        """Answer POST requests to `url` with an error, until the page unroutes it."""
        self.page.route(
            url,
            lambda r: r.fulfill(status=503) if r.request.method == "POST" else r.fallback(),
        )

    def block_storage(self):
        self.page.context.add_init_script(BLOCK_STORAGE)

    def fill_local_storage(self):
        self.page.evaluate(FILL_STORAGE)

    def stored(self):
        """Return each key with its value that the pages keep in local and session storage."""
        return self.page.evaluate(STORED)

    def wait_until(self, condition):
        for _ in range(300):
            if condition():
                return
            self.page.wait_for_timeout(100)
        raise TimeoutError

    def await_events_sent(self):
        """Wait for all events but the present trial's first, which goes with its answer."""
        self.wait_until(lambda: all("painted" in e for e in self.stored() if " event " in e))
