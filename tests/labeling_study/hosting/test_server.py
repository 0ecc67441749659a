"""`serve`, as a process of its own."""

import json
import socket
import sys
import time
from contextlib import ExitStack

import httpx
import pytest

from labeling_study.hosting.limits import MAX_BYTES
from labeling_study.studies.simulation.browser import Browser
from tests.host import CHECKOUT, Host

PROXY = {"Host": "study.example.org", "X-Forwarded-Proto": "https"}
IMPATIENT = """
from labeling_study.cli import main
from labeling_study.hosting import threads

threads.STALL_SECONDS = 0.2
if __name__ == "__main__":
    main()
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory, bundle):
    """A server whose data folder, with a database that all can read, was made beforehand."""
    host = Host(tmp_path_factory.mktemp("served"))
    (host.folder / "data").mkdir(mode=0o755)
    (host.folder / "data" / "db.sqlite3").touch(mode=0o644)
    host.load(bundle.folder)
    with (host.folder / "log").open("w") as log:
        host.serve(log=log)
    yield host
    host.kill()


def start(client, recruiter_id):
    browser = Browser(client, f"/s/study1/?PROLIFIC_PID={recruiter_id}")
    browser.submit({"width": 1280, "height": 720})
    return browser


def test_two_hundred_clients_that_fall_silent_half_way_hold_up_nobody(served):
    with httpx.Client(base_url=served.url, timeout=60) as client, ExitStack() as silent:
        browser = start(client, "patient")
        paths = [f"{browser.url.path}api/events/", "/s/study1/", "/console/login/"]
        for number in range(200):
            phone = silent.enter_context(socket.create_connection(("127.0.0.1", served.port)))
            phone.sendall(
                f"POST {paths[number % 3]} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 99\r\n"
                f"Content-Type: application/json\r\nCookie: csrftoken={'a' * 32}\r\n\r\n{{".encode()
            )
        # Each new connection may reach another worker.
        assert all(httpx.get(f"{served.url}/health/", timeout=60).is_success for _ in range(8))
        browser.submit()
        assert browser.page == "display-1"


def test_a_form_that_is_cut_off_is_not_acted_on(served):
    with httpx.Client(base_url=served.url) as client:
        browser = start(client, "cut-off")
        token = client.cookies["csrftoken"]
        with socket.create_connection(("127.0.0.1", served.port)) as phone:
            phone.sendall(
                f"POST {browser.url.path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 500\r\n"
                f"Content-Type: application/x-www-form-urlencoded\r\nCookie: csrftoken={token}\r\n"
                f"\r\ncsrfmiddlewaretoken={token}&page=instructions&more=".encode()
            )
            phone.shutdown(socket.SHUT_WR)
            phone.recv(100)
        browser.reload()
        assert browser.page == "instructions"


def chunked(client, method, path, content, **headers):
    pieces = (content[start : start + 40_000] for start in range(0, len(content), 40_000))
    return client.request(method, path, content=pieces, headers=headers)


def test_a_chunked_request_keeps_its_body_and_is_held_to_the_limit(served):
    with httpx.Client(base_url=served.url) as client:
        browser = start(client, "chunked")
        form = f"csrfmiddlewaretoken={client.cookies['csrftoken']}&page=instructions".encode()
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        assert chunked(client, "POST", browser.url.path, form, **kind).status_code == 302
        browser.reload()
        assert browser.page == "display-1"
        path, kind = f"{browser.url.path}api/events/", {"Content-Type": "application/json"}
        body = json.dumps({"events": []}).encode()
        assert chunked(client, "POST", path, body.rjust(MAX_BYTES), **kind).is_success
        assert chunked(client, "POST", path, body.rjust(MAX_BYTES + 1), **kind).status_code == 413


@pytest.mark.slow
def test_a_request_that_stalls_is_refused_and_its_connection_is_closed(tmp_path):
    (program := tmp_path / "impatient.py").write_text(IMPATIENT)
    host = Host(tmp_path, (sys.executable, program))
    host.environment["PYTHONPATH"] = str(CHECKOUT)
    host.serve()
    try:
        for rest in ("Content-Length: 99\r\n\r\n{", "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n"):
            with socket.create_connection(("127.0.0.1", host.port), timeout=60) as phone:
                phone.sendall(f"POST /s/any/ HTTP/1.1\r\nHost: 127.0.0.1\r\n{rest}".encode())
                assert phone.makefile("rb").read().startswith(b"HTTP/1.1 408")
    finally:
        host.kill()


def test_only_the_owner_can_read_what_is_stored_in_a_folder_made_beforehand(served):
    data = served.folder / "data"
    stored = [path for path in data.iterdir() if path.suffix != ".lock" and path.name != "servers"]
    assert {"db.sqlite3", "secret_key", "records", "bundles"} <= {path.name for path in stored}
    assert [path.name for path in stored if path.stat().st_mode & 0o077] == []


def test_the_log_tells_what_happened_and_names_no_address_id_or_key(served):
    with httpx.Client(base_url=served.url) as client:
        browser = start(client, "secret5f")
        next((served.folder / "data").glob("bundles/*/labels/3.jpg")).unlink()
        assert client.get(f"{browser.url}labels/3/?PROLIFIC_PID=secret5f").status_code == 500
    with socket.create_connection(("127.0.0.1", served.port)) as connection:
        connection.sendall(b"GET /s/x/?PROLIFIC_PID=secret5f HTTP/9\r\n\r\n")
        connection.recv(100)
    logged = (served.folder / "log").read_text()
    assert all(s in logged for s in ("P0001 started", "FileNotFoundError"))
    assert not any(s in logged for s in ("secret5f", "127.0.0.1", browser.url.path.split("/")[-2]))
    assert "WARNING" not in logged


def test_a_served_folder_is_not_restored_and_killing_the_first_process_frees_the_port(served):
    assert "Stop it first" in served.refusal("restore", "backup.zip", "--replace")
    served.server.kill()
    served.server.wait()
    time.sleep(1)
    served.serve()
    assert httpx.get(f"{served.url}/health/").text == "ok\n"


@pytest.mark.slow
def test_behind_a_proxy_only_the_public_host_is_served_and_cookies_are_secure(host, bundle):
    host.environment["LABELING_STUDY_URL"] = "https://study.example.org"
    assert "no issues (1 silenced)" in host.run("check", "--deploy", "--fail-level", "DEBUG")
    slug, _ = host.load(bundle.folder)
    assert "finished" in host.run("simulate", slug, "--participants", 1)
    host.serve()
    page = httpx.get(f"{host.url}/s/{slug}/", headers=PROXY)
    assert "Secure" in page.headers["Set-Cookie"]
    assert httpx.get(host.url, headers=PROXY | {"Host": "other.example.org"}).status_code == 400
