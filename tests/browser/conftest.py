from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.person import QUIET_FLAGS, Person, chromium_path
from tests.browser.site import Site, StudyUnderTest, make_counting

SHORT = "[trials]\nclean = 1\ncorrupted = 0\n"
CODES = '[recruiting]\ncompletion_code = "C0DE42"\nincompatible_device_code = "OLD42"\n'
RATED = SHORT + "confidence = true\n"
TWO_STEPS = SHORT + '[[conditions]]\nname = "a"\ndisplay = "set"\nfirst_answer = true\n'
PATIENCE_MS = 30_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.serve("serve", "--workers", "1")
    yield site
    site.close()


@pytest.fixture(scope="package")
def load_once(site, bundle):
    return cache(lambda config, source=bundle: site.load(source.folder, config))


@pytest.fixture
def load(site, load_once):
    """Return the labeling study with these settings and bundle, which other tests may have used."""
    return lambda *design: StudyUnderTest(site, *load_once(*design))


@pytest.fixture
def study(load):
    """A labeling study of four trials, one from each cell."""
    return load(SHORT + CODES)


@pytest.fixture
def counting(site):
    """Return a function that makes a counting study, by default with two trials and short looks."""

    def make(count=2, look_ms=100, more=""):
        looks = f"first_look_ms = {look_ms}\nsecond_look_ms = {look_ms}"
        slug, _ = make_counting(site, f"[trials]\ncount = {count}\npractice = 0\n{looks}\n{more}")
        return StudyUnderTest(site, slug)

    return make


# Playwright's event loop must be gone before another package's tests use Django's database.
@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        if not (path := chromium_path(playwright)):
            pytest.skip("needs Chromium or Chrome on the PATH")
        browser = playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def faults():
    return []


@pytest.fixture(autouse=True)
def _pages_raise_no_error_and_call_no_other_host(faults):
    faults.clear()
    yield
    assert faults == []


@pytest.fixture(scope="package")
def open_browser(chromium, site, faults):
    def make(width=1280, height=720, **options):
        context = chromium.new_context(viewport={"width": width, "height": height}, **options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        context.on("request", lambda r: r.url.startswith(site.url) or faults.append(r.url))
        return Person(context.new_page())

    return make


@pytest.fixture
def new_person(open_browser):
    """Return a function that makes a person with a browser of their own."""
    people = []

    def make(*window, **options):
        people.append(open_browser(*window, **options))
        return people[-1]

    yield make
    for person in people:
        person.page.context.close()


@pytest.fixture(scope="package")
def shared_browser(open_browser):
    return open_browser()


@pytest.fixture
def person(shared_browser, site):
    """A person at the browser that tests share. A test that adds scripts needs `new_person`."""
    yield shared_browser
    page, context = shared_browser.page, shared_browser.page.context
    for other in context.pages[1:]:
        other.close()
    for routed in (page, context):
        routed.unroute_all(behavior="ignoreErrors")
    context.set_offline(False)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{site.url}/health/")
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    context.clear_cookies()
