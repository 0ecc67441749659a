import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.person import QUIET_FLAGS, Person, chromium_path
from tests.host import Host

SHORT = "[trials]\nclean = 1\ncorrupted = 0\n"

expect.set_options(timeout=15_000)


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    site = Host(tmp_path_factory.mktemp("site"))
    site.serve()
    yield site
    site.kill()


# Playwright's event loop must be gone before another package's tests use Django's database.
@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        if not (path := chromium_path(playwright)):
            pytest.skip("needs Chromium or Chrome on the PATH")
        yield playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


@pytest.fixture
def new_person(chromium, site):
    """Makes people in browsers of their own. Their pages must raise no error, and stay at home."""
    contexts, faults = [], []

    def make(width=1280, height=720, **options):
        context = chromium.new_context(viewport={"width": width, "height": height}, **options)
        context.set_default_timeout(15_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        context.on("request", lambda r: r.url.startswith(site.url) or faults.append(r.url))
        contexts.append(context)
        return Person(context.new_page())

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def person(new_person):
    return new_person()


@pytest.fixture
def load(site, bundle):
    """Makes a study of four trials, one from each cell, unless told otherwise."""
    return lambda config=SHORT: site.load(bundle.folder, config)
