"""From Submit to the next trial with three explanation pictures, in Chromium on loopback.

    python -m benchmarks.explanation_latency

The pictures are noise, which makes larger files than photos do: 500 × 375 for the item, and
320 × 240 for each example. The peer is the same study without them.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from benchmarks.page_latency import STOPWATCH, report
from tests.browser.person import QUIET_FLAGS, Person, chromium_path
from tests.host import Host

TRIALS = 60
CONFIG = f"""
stimuli = {{ sampling = "all", calibration_share = 0, explanations = {{ similar = "pictures" }} }}
trials = {{ answer = "buttons", count = {TRIALS}, practice = 0 }}
conditions = [
  {{ name = "explained", display = "given", explanations = ["similar"] }},
  {{ name = "plain", display = "given" }},
]
"""


def build(host: Host) -> Path:
    rng, rows = np.random.default_rng(0), ["file,label,advice,similar"]

    def picture(name: str, height: int, width: int) -> str:
        (path := host.folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8)).save(path)
        return name

    for item in range(TRIALS):
        picture(f"photos/{item}.png", 375, 500)
        similar = "|".join(picture(f"similar/{item}-{place}.png", 240, 320) for place in range(3))
        label = ("cat", "dog")[item % 2]
        rows.append(f"{item}.png,{label},{label},{similar}")
    (host.folder / "items.csv").write_text("\n".join(rows))
    (host.folder / "build.toml").write_text(CONFIG)
    files = "--images", "photos", "--labels", "items.csv", "--advice", "items.csv"
    host.run("build_stimuli", *files, "--config", "build.toml", "--out", "run")
    return host.folder / "run" / "bundle"


def waits(browser: Browser, previews: str, condition: str) -> list[float]:
    person = Person(browser.new_page(viewport={"width": 1280, "height": 720}))
    person.reach_trials(previews, condition)
    person.page.evaluate(STOPWATCH)
    for number in range(2, TRIALS + 1):
        person.choices().first.click()
        person.submit()
        person.await_trial(number)
    return list(person.page.evaluate("waits.picture"))


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        host = Host(Path(folder))
        _, previews = host.load(build(host), CONFIG)
        path = chromium_path(playwright)
        browser = playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)
        host.serve()
        try:
            explained, plain = (waits(browser, previews, name) for name in ("explained", "plain"))
        finally:
            host.kill()
    report("Submit to the next trial", explained, "without the pictures", plain)


if __name__ == "__main__":
    main()
