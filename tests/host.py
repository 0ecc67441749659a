"""A researcher's machine: the real command line, on a data folder of its own."""

import csv
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

CHECKOUT = Path(__file__).resolve().parents[1]


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def with_consent(config):
    """A study opens only with a consent text of its own."""
    line = 'consent = "This is a test."\n'
    if "consent =" in config:
        return config
    if "[study]" in config:
        return config.replace("[study]", f"[study]\n{line}")
    return f"{config}\n[study]\n{line}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Host:
    def __init__(self, folder, program=(sys.executable, CHECKOUT / "manage.py")):
        self.folder, self.program, self.server, self.serial = folder, program, None, 0
        folder.mkdir(parents=True, exist_ok=True)
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("DATABASE_URL", "DJANGO_", "LABELING_STUDY_", "PYTHONPATH"))
        }
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def attempt(self, *arguments):
        command = [*self.program, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

    def run(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        return result.stderr

    def load(self, bundle, config=""):
        """Make a study, and return its slug and the address of its previews."""
        self.serial += 1
        slug = f"study{self.serial}"
        (self.folder / f"{slug}.toml").write_text(with_consent(config))
        said = self.run("load_study", bundle, "--slug", slug, "--config", f"{slug}.toml")
        return slug, self.url + re.search(r"/s/\S+/preview/\S+", said)[0]

    def export(self, slug):
        self.serial += 1
        out = self.folder / f"export{self.serial}"
        self.run("export", slug, "--out", out, "--include-previews", "--include-simulated")
        return {path.stem: read_csv(path) for path in out.glob("*.csv")}

    def serve(self, command="serve", *options, log=None):
        self.server = subprocess.Popen(
            [*self.program, command, "--port", str(self.port), *options],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
        for _ in range(3000):
            assert self.server.poll() is None
            try:
                httpx.get(f"{self.url}/health/", timeout=300, trust_env=False).raise_for_status()
                return
            except httpx.TransportError:
                time.sleep(0.1)
        raise TimeoutError

    def kill(self):
        if self.server:
            os.killpg(self.server.pid, signal.SIGKILL)
            self.server.wait()
            self.server = None
            time.sleep(0.2)
