"""How long the counting pictures stand in Chromium, beside `setTimeout` on the same page.

    python -m benchmarks.exposure

A watcher of its own looks after every frame, so the page's own figures are checked too.
"""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.person import QUIET_FLAGS, Person, chromium_path
from tests.browser.site import make_counting
from tests.host import Host

TRIALS, LOOKS = 30, {"Show the picture": 1000, "Show it again": 500}
WATCHER = """() => {
  window.stood = [];
  const item = document.getElementById("item");
  let since = null, isSummary = false;
  const channel = new MessageChannel();
  // A message sent in a frame's callback arrives once that frame has been drawn.
  channel.port1.onmessage = ({ data: time }) => {
    const isShown = item.offsetHeight > 0;
    if (since !== null && !isShown && !isSummary) window.stood.push(time - since);
    // A trial's summary shows the picture too.
    isSummary = isShown && (isSummary || !document.getElementById("summary").hidden);
    since = isShown ? (since ?? time) : null;
  };
  const frame = (time) => {
    channel.port2.postMessage(time);
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}"""
TIMER = """async (ms) => {
  const item = document.getElementById("item");
  item.hidden = false;
  await new Promise((resolve) => setTimeout(resolve, ms));
  item.hidden = true;
  await new Promise((resolve) => setTimeout(resolve, 100));
}"""


def main(host: Host) -> None:
    slug, link = make_counting(host, f"[trials]\ncount = {TRIALS + 1}\npractice = 0")
    host.serve()
    with sync_playwright() as playwright:
        path = chromium_path(playwright)
        person = Person(
            playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS).new_page()
        )
        person.consent(link)
        person.press("Start")
        person.await_trial()
        person.page.evaluate(WATCHER)
        for _ in range(TRIALS):
            for button in LOOKS:
                person.press(button)
                person.guess(8)
            person.guess(8)
            person.press("Continue")
        person.await_trial(TRIALS + 1)
        for ms in [*LOOKS.values()] * TRIALS:
            person.page.evaluate(TIMER, ms)
        stood = person.page.evaluate("() => window.stood")
    rounds = [row for row in host.export(slug)["rounds"] if row["look"]]
    saved, frame = [float(row["exposure_ms"]) for row in rounds], float(rounds[0]["frame_ms"])
    print(f"A frame is {frame} ms")
    for name, times in {
        "watched": stood[: 2 * TRIALS],
        "saved": saved,
        "timer": stood[2 * TRIALS :],
    }.items():
        for place, ms in enumerate(LOOKS.values()):
            some = times[place::2]
            exact = sum(abs(time - ms) < frame / 2 for time in some)
            print(f"{ms} ms, {name}: {min(some):.1f} to {max(some):.1f}; {exact}/{len(some)} exact")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            main(site := Host(Path(folder)))
        finally:
            site.kill()
