"""A host for browser tests, whose commands all run in one process, so that each starts at once."""

import io
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.host import CHECKOUT, Host, with_consent

PREFIXES = {"real": "P", "preview": "PRE"}
JOINED = (
    "SELECT cohort, number FROM studies_participant "
    "WHERE study_id = (SELECT id FROM studies_study WHERE slug = ?)"
)


class Site(Host):
    def __init__(self, folder):
        super().__init__(folder)
        # Real participants' draws depend on the key, and are to be the same in every run.
        self.environment["LABELING_STUDY_SECRET_KEY"] = "the key of the tests, which guards nothing"
        self.commands = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=folder,
            env=self.environment | {"PYTHONPATH": str(CHECKOUT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments):
        print(json.dumps(list(map(str, arguments))), file=self.commands.stdin, flush=True)
        output, error = json.loads(self.commands.stdout.readline())
        assert not error, error
        return output

    def close(self):
        self.kill()
        self.commands.communicate()


class StudyUnderTest:
    """A study that tests may share. `export` leaves out those who joined in earlier tests."""

    def __init__(self, site, slug, previews=None):
        self.site, self.slug, self.previews = site, slug, previews
        self.link = f"{site.url}/s/{slug}/"
        with closing(sqlite3.connect(site.folder / "data" / "db.sqlite3")) as database:
            self.earlier = {f"{PREFIXES[c]}{n:04d}" for c, n in database.execute(JOINED, [slug])}

    def export(self):
        return {
            name: [row for row in rows if row.get("participant") not in self.earlier]
            for name, rows in self.site.export(self.slug).items()
        }

    def column(self, file, name):
        return [row[name] for row in self.export()[file]]


def make_counting(host, config):
    """Make a counting study, and return its slug and its link."""
    host.serial += 1
    slug = f"shapes{host.serial}"
    (host.folder / f"{slug}.toml").write_text(with_consent(config))
    host.run("create_counting_study", "--slug", slug, "--config", f"{slug}.toml")
    return slug, f"{host.url}/s/{slug}/"


def _run_commands():
    import django
    from django.core.management import call_command

    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
    django.setup()
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        output, error = io.StringIO(), None
        try:
            call_command(*json.loads(line), stdout=output)
        except Exception as problem:
            error = repr(problem)
        print(json.dumps([output.getvalue(), error]), file=replies, flush=True)


if __name__ == "__main__":
    _run_commands()
