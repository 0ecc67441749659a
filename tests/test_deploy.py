"""The files in deploy/, with the real Caddy and the real command."""

import os
import shutil
import ssl
import subprocess
import sys
import time
import tomllib
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from tests.host import CHECKOUT, Host, free_port

DEPLOY = CHECKOUT / "deploy"


def test_the_image_gets_all_that_the_wheel_is_built_from():
    build = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    wheel = build["targets"]["wheel"]
    allowed = (CHECKOUT / ".dockerignore").read_text().split()
    assert {f"!{name}" for name in (*wheel["packages"], *wheel["force-include"])} <= set(allowed)


@pytest.mark.slow
def test_the_daily_backup_deletes_old_ones_only_after_it_has_made_a_new_one(tmp_path):
    host, backups = Host(tmp_path / "host"), tmp_path / "my backups"
    backups.mkdir()
    old = [f"2020-01-{day:02}.zip" for day in range(1, 17)]
    for name in (*old, "mine.zip"):
        (backups / name).touch()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def back_up():
        environment = host.environment | {"PATH": path}
        done = subprocess.run([DEPLOY / "daily-backup", backups], cwd=host.folder, env=environment)
        return done.returncode, sorted(file.name for file in backups.iterdir())

    assert back_up() == (1, [*old, "mine.zip"])
    host.run("create_counting_study", "--slug", "shapes")
    today = f"{datetime.now(UTC):%F}.zip"
    assert back_up() == back_up() == (0, [*old[3:], today, "mine.zip"])
    assert "database.sqlite3" in zipfile.ZipFile(backups / today).namelist()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("caddy"), reason="Caddy is not installed")
def test_caddy_serves_https_answers_health_by_address_and_logs_no_address(tmp_path):
    host, plain, secure = Host(tmp_path), free_port(), free_port()
    host.environment["LABELING_STUDY_URL"] = url = f"https://localhost:{secure}"
    options = f"admin off\nskip_install_trust\nhttp_port {plain}\nhttps_port {secure}\n"
    caddyfile = (DEPLOY / "Caddyfile").read_text().replace("{\n", "{\n" + options, 1)
    (tmp_path / "Caddyfile").write_text(caddyfile)
    environment = {"HOME": tmp_path, "DOMAIN": "localhost", "UPSTREAM": f"127.0.0.1:{host.port}"}
    with (tmp_path / "log").open("w") as log:
        caddy = subprocess.Popen(
            [shutil.which("caddy"), "run"], cwd=tmp_path, env=environment, stderr=log
        )
    try:
        host.serve()
        while "certificate obtained" not in (tmp_path / "log").read_text():
            assert caddy.poll() is None
            time.sleep(0.1)
        trusted = ssl.create_default_context(cafile=next(tmp_path.rglob("root.crt")))
        client = httpx.Client(verify=trusted, trust_env=False, timeout=60)
        assert "Secure" in client.get(f"{url}/console/login/").headers["Set-Cookie"]
        by_address = {"Host": "192.0.2.7"}
        assert client.get(f"http://127.0.0.1:{plain}/health/", headers=by_address).text == "ok\n"
        elsewhere = client.get(f"http://127.0.0.1:{plain}/console/", headers=by_address)
        assert elsewhere.headers["Location"] == "https://localhost/console/"
        host.kill()
        assert client.get(f"{url}/s/any/?PROLIFIC_PID=someone").status_code == 502
    finally:
        host.kill()
        caddy.terminate()
        caddy.wait()
    assert "someone" not in (tmp_path / "log").read_text()
