"""600 people arrive together, a third of one condition leaves, and each leaver is replaced at once.

    python -m benchmarks.dropouts RUN/bundle silent|closing MINUTES

Leavers go at a random time within MINUTES of arriving, and either fall silent or close the page.
Time runs five times as fast: the idle time, the heartbeat and MINUTES are all a fifth as long.
Those who stay finish quickly, which for assignment is the same as being heard from.
"""

import asyncio
import random
import sqlite3
import sys
import time
from collections import Counter

from benchmarks.crowd import Person, hosted

PEOPLE, FASTER, HEARTBEAT_SECONDS = 600, 5, 20
CONFIG = f"[trials]\nclean = 1\ncorrupted = 0\n[recruiting]\nidle_minutes = {2 / FASTER}"


async def main(bundle: str, manner: str, minutes: str) -> None:
    draws, started = random.Random(0), Counter[str]()
    with hosted(bundle, CONFIG) as (host, slug):
        database = sqlite3.connect(host.folder / "data" / "db.sqlite3")

        async def fill_a_place(delay: float) -> None:
            await asyncio.sleep(delay)
            while True:
                person = Person(host.port, slug, [])
                await person.arrive()
                query = "SELECT arm FROM studies_participant WHERE key = ?"
                (arm,) = database.execute(query, person.http.path.split("/")[-2:-1]).fetchone()
                started[arm] += 1
                if arm != "raps" or started[arm] % 3:
                    await person.go_to("complete")
                    return person.http.close()
                leaves_at = time.monotonic() + draws.uniform(0, 60 * float(minutes) / FASTER)
                while (left := leaves_at - time.monotonic()) > 0:
                    await person.tell([])
                    await asyncio.sleep(min(left, HEARTBEAT_SECONDS / FASTER))
                if manner == "closing":
                    await person.tell([], leaving=True)

        await asyncio.gather(*(fill_a_place(draws.uniform(0, 60)) for _ in range(PEOPLE)))
        people = host.export(slug)["participants"]
    finished = Counter(p["condition"] for p in people if p["status"] == "finished")
    gap = max(abs(count / (PEOPLE / 4) - 1) for count in finished.values())
    print(f"{manner}, within {minutes} min: {len(people)} started, {dict(finished)}, {gap:.1%} off")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
