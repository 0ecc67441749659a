"""The command line, as a researcher runs it."""

import shutil
import socket
import time

import httpx
import pytest

from labeling_study.cli import COMMANDS
from labeling_study.studies.simulation.browser import Browser
from tests.bundles import encoded

PROXY = {"Host": "study.example.org", "X-Forwarded-Proto": "https"}


def test_help_lists_the_commands_and_writes_nothing(host):
    assert all(name in host.run("--help") for name in COMMANDS)
    assert list(host.folder.iterdir()) == []


def test_the_migrations_match_the_models(host):
    assert "No changes" in host.run("makemigrations", "--check", "--dry-run")


def test_init_does_not_overwrite(host):
    host.run("init", "study.toml")
    (host.folder / "study.toml").write_text("mine")
    assert "exists already" in host.refusal("init", "study.toml")
    assert (host.folder / "study.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"study.toml": b""}, "There is no folder photos"),
        ({"study.toml": b"[stimuli]\nseverty = 3"}, "stimuli.severty is not a setting"),
        (
            {
                "photos/a.jpg": encoded((40, 40), "red", "JPEG"),
                "photos/labels.csv": b"file,label\na.jpg,n1",
            },
            'line 2: "n1" is not a known label',
        ),
        ({"photos/n02099601/a.jpg": b"\xff\xd8"}, "n02099601/a.jpg"),
    ],
    ids=["folder", "setting", "label", "photo"],
)
def test_a_mistake_in_build_stimuli_ends_in_one_message_and_writes_nothing(host, files, cause):
    for name, content in ({"study.toml": b""} | files).items():
        (host.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (host.folder / name).write_bytes(content)
    said = host.refusal(
        "build_stimuli", "--images", "photos", "--out", "run", "--config", "study.toml"
    )
    assert cause in said
    assert not (host.folder / "run").exists()


def test_a_damaged_bundle_leaves_nothing_and_a_slug_is_not_overwritten(host, bundle):
    damaged = shutil.copytree(bundle.folder, host.folder / "damaged")
    (damaged / "tree.json").write_text("{}")
    assert "tree.json does not match" in host.refusal("load_study", damaged, "--slug", "pilot")
    assert list((host.folder / "data" / "bundles").iterdir()) == []

    host.run("load_study", bundle.folder, "--slug", "pilot")
    host.run("simulate", "pilot", "--participants", 1)
    assert "already in use" in host.refusal("load_study", bundle.folder, "--slug", "Pilot")
    assert len(host.export("pilot")["responses"]) == 16
    assert "There are: pilot" in host.refusal("export", "pilto", "--out", "out")
    assert "can't be a slug" in host.refusal("load_study", bundle.folder, "--slug", "a/b")


def test_a_study_no_longer_needs_the_bundle_that_it_was_loaded_from(host, bundle):
    slug, _ = host.load(copy := shutil.copytree(bundle.folder, host.folder / "copy"))
    shutil.rmtree(copy)
    assert "finished" in host.run("simulate", slug, "--participants", 1)


def test_serve_names_a_busy_port_and_a_missing_public_address(host):
    with socket.create_server(("127.0.0.1", host.port)):
        assert "Choose another with --port" in host.refusal("serve", "--port", host.port)
    assert "LABELING_STUDY_URL" in host.refusal("serve", "--host", "127.0.0.2")


def test_behind_a_proxy_only_the_public_host_is_served_and_cookies_are_secure(host, bundle):
    host.environment["LABELING_STUDY_URL"] = "https://study.example.org"
    slug, _ = host.load(bundle.folder)
    assert "finished" in host.run("simulate", slug, "--participants", 1)
    host.serve()
    page = httpx.get(f"{host.url}/s/{slug}/", headers=PROXY)
    assert "Secure" in page.headers["Set-Cookie"]
    assert httpx.get(host.url, headers=PROXY | {"Host": "other.example.org"}).status_code == 400


def test_killing_the_server_s_first_process_frees_its_port(host):
    host.serve()
    host.server.kill()
    host.server.wait()
    time.sleep(1)
    host.serve()
    assert httpx.get(f"{host.url}/health/").text == "ok\n"


def test_the_deployment_check_is_clean_with_the_guide_s_settings(host):
    host.environment["LABELING_STUDY_URL"] = "https://study.example.org"
    assert "no issues (0 silenced)" in host.run("check", "--deploy", "--fail-level", "DEBUG")


def test_a_study_with_the_sample_consent_stays_a_draft(host, bundle):
    said = host.run("load_study", bundle.folder, "--slug", "pilot")
    assert "It is a draft" in said
    assert "sample consent text" in said


def test_the_log_tells_what_happened_and_names_no_address_id_or_key(host, bundle):
    slug, _ = host.load(bundle.folder)
    with (host.folder / "log").open("w") as log:
        host.serve(log=log)
    with httpx.Client(base_url=host.url) as client:
        browser = Browser(client, f"/s/{slug}/?PROLIFIC_PID=secret5f")
        browser.submit({"width": 1280, "height": 720})
        next((host.folder / "data").glob("bundles/*/labels/3.jpg")).unlink()
        assert client.get(f"{browser.url}labels/3/?PROLIFIC_PID=secret5f").status_code == 500
    with socket.create_connection(("127.0.0.1", host.port)) as connection:
        connection.sendall(b"GET /s/x/?PROLIFIC_PID=secret5f HTTP/9\r\n\r\n")
        connection.recv(100)
    logged = (host.folder / "log").read_text()
    assert all(s in logged for s in ("P0001 started", "FileNotFoundError"))
    assert not any(s in logged for s in ("secret5f", "127.0.0.1", browser.url.path.split("/")[-2]))


def test_a_study_file_of_the_other_task_is_named_as_such(host):
    host.run("init", "study.toml")
    refusal = host.refusal("create_counting_study", "--slug", "shapes", "--config", "study.toml")
    assert "is for a labeling study" in refusal
