"""600 people arrive within a minute, and answer every 10 s, on SQLite.

    python -m benchmarks.burst RUN/bundle

Each also fetches the static files and the search index, and two label pictures in every trial.
"""

import asyncio
import random
import sys
from collections import Counter

import numpy as np

from benchmarks.crowd import Person, hosted

PEOPLE = 600


async def main(bundle: str) -> None:
    waits: list[tuple[float, float]] = []
    with hosted(bundle) as (host, slug):

        async def take_part(delay: float) -> None:
            await asyncio.sleep(delay)
            person = Person(host.port, slug, waits)
            await person.arrive(with_static_files=True)
            await person.go_to("complete", think_seconds=10, hovers=2)
            person.http.close()

        draws = random.Random(0)
        people = [take_part(draws.uniform(0, 60)) for _ in range(PEOPLE)]
        errors = list(filter(None, await asyncio.gather(*people, return_exceptions=True)))
        files = host.export(slug)
    finished = Counter(p["condition"] for p in files["participants"] if p["status"] == "finished")
    median, p95, most = np.percentile([wait for _, wait in waits], [50, 95, 100]) * 1000
    print(f"Errors: {errors}; {len(files['responses']):,} responses; {dict(finished)}")
    print(f"An answer: median {median:.0f} ms, 95th percentile {p95:.0f} ms, most {most:.0f} ms")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
