"""From a key to the suggestions, and from Submit to the next picture, in Chromium on loopback.

    python -m benchmarks.page_latency RUN/bundle

Each wait ends when the frame that shows the result has been drawn. The peers are the paper's plain
search, and a bare page that only swaps in a picture of the same study from a static file server.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from stimuli_pipeline.bundle import Bundle
from tests.browser.person import QUIET_FLAGS, Person, chromium_path
from tests.host import Host, read_csv

PARTICIPANTS = 6
AFTER_FRAME = "(then) => requestAnimationFrame(() => setTimeout(then))"
STOPWATCH = f"""() => {{
    const afterFrame = {AFTER_FRAME};
    window.waits = {{ key: [], picture: [] }};
    addEventListener("keydown", (event) => afterFrame(() => {{
        waits.key.push(performance.now() - event.timeStamp);
    }}));
    let clicked;
    document.getElementById("submit").addEventListener("click", (e) => clicked = e.timeStamp);
    const image = document.getElementById("item");
    new MutationObserver(() => image.hidden || afterFrame(() => {{
        waits.picture.push(performance.now() - clicked);
    }})).observe(image, {{ attributeFilter: ["hidden"] }});
}}"""
BARE_PAGE = f"""async (names) => {{
    const waits = [];
    for (const name of names) {{
        const start = performance.now(), image = new Image();
        image.src = name;
        await image.decode();
        document.body.replaceChildren(image);
        await new Promise({AFTER_FRAME});
        waits.push(performance.now() - start);
    }}
    return waits;
}}"""


def study_waits(browser: Browser, previews: str) -> dict[str, list[float]]:
    queries = iter(read_csv(Path(__file__).with_name("search_queries.csv")))
    waits: dict[str, list[float]] = {"key": [], "picture": []}
    for _ in range(PARTICIPANTS):
        person = Person(browser.new_page(viewport={"width": 1280, "height": 720}))
        person.reach_trials(previews, "raps")
        person.page.evaluate(STOPWATCH)
        for number in range(1, 16):
            person.await_trial(number)
            person.field.press_sequentially(next(queries)["query"], delay=60)
            person.answer(number)
        person.await_trial(16)
        for name, values in person.page.evaluate("waits").items():
            waits[name] += values
        person.page.close()
    return waits


def bare_waits(browser: Browser, bundle: Bundle, host: Host) -> list[float]:
    command = [sys.executable, "-u", "-m", "http.server", str(host.port), "--bind", "127.0.0.1"]
    with subprocess.Popen(
        command, cwd=bundle.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        next(iter(server.stdout or []))
        page = browser.new_page()
        page.goto(host.url)
        waits = page.evaluate(BARE_PAGE, [stimulus.picture for stimulus in bundle.stimuli])
        server.terminate()
    return waits


def report(name: str, ours: list[float], peer_name: str, peer: list[float]) -> None:
    (median, p95), peer_p95 = np.percentile(ours, [50, 95]), np.percentile(peer, 95)
    print(
        f"{name}: median {median:.0f} ms, 95th percentile {p95:.0f} ms (n = {len(ours)}); "
        f"{peer_name}: {peer_p95:.0f} ms; ratio {p95 / peer_p95:.1f}"
    )


def main() -> None:
    bundle = Bundle(Path(sys.argv[1]).resolve())
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        host = Host(Path(folder))
        links = [host.load(bundle.folder, f'trials.search = "{s}"')[1] for s in ("ranked", "plain")]
        path = chromium_path(playwright)
        browser = playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)
        host.serve()
        try:
            ranked, plain = (study_waits(browser, link) for link in links)
        finally:
            host.kill()
        report("Key to suggestions", ranked["key"], "plain search", plain["key"])
        report(
            "Submit to picture", ranked["picture"], "bare page", bare_waits(browser, bundle, host)
        )


if __name__ == "__main__":
    main()
