import json
import signal
import socket
import subprocess
import sys
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener, url2pathname

import pytest
from desk_samples import Marker, grades_in
from flask import Flask

from annexam.desk.routes import desk_blueprint
from annexam.desk.server import LocalServer
from annexam.desk.session import Desk

SCORE = {"student": "s404", "target": "", "score": "7", "reason": "From the photo"}
SAVING = {
    "marker": "ana",
    "actions": [{"action": "scores", "id": "one", "seen": 0, "change": {"kind": "scores", "added": [SCORE]}}],
}


def test_only_the_printed_link_on_this_computer_gets_in(typed):
    client = Marker(typed).client
    for address in ("/", "/start", "/secre/start", "/secret2/start", "/é/start", "/static/main.js"):
        assert client.get(address).status_code == 403
    for headers in (
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
    ):
        assert client.get("/secret/start", headers=headers).status_code == 403
        assert client.post("/secret/save", json=SAVING, headers=headers).status_code == 403
    assert client.post("/secret/save", data=json.dumps(SAVING), content_type="text/plain").status_code == 415
    assert not (typed / "grades" / "overrides.csv").exists()
    tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/secret/save", json=SAVING, headers=tunnelled).json["results"] == [
        {"what": "s404 gets 7 for the sheet."}
    ]
    policy = client.get("/secret/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_bad_requests_get_a_reason_and_reach_no_other_file(typed):
    client = Marker(typed).client
    assert "missing required field" in client.post("/secret/save", json={"marker": "ana"}).json["error"]
    assert client.post("/secret/save", data=b"\xff", content_type="application/json").status_code == 400
    assert client.get("/secret/static/..%2Ffeedback.css").status_code == 404
    assert client.get("/secret/original?file=../release/private/key.json").status_code == 404
    assert "no longer among" in client.get("/secret/page?page=../grades.csv").json["error"]


def test_an_action_that_is_sent_twice_is_saved_once(typed):
    client = Marker(typed).client
    assert client.post("/secret/save", json=SAVING).json == client.post("/secret/save", json=SAVING).json
    assert len((typed / "grades" / "decisions.jsonl").read_text().splitlines()) == 1


def test_another_service_can_mount_it_under_any_address_and_name_its_users(typed):
    app = Flask(__name__)
    desk = Desk(typed / "release", typed / "grades")
    app.register_blueprint(desk_blueprint(desk, lambda: "Dr Ito"), url_prefix="/courses/7/desk")
    client = app.test_client()
    assert 'src="static/main.js"' in client.get("/courses/7/desk/").text
    client.post("/courses/7/desk/save", json=SAVING)
    assert json.loads((typed / "grades" / "decisions.jsonl").read_text())["by"] == "Dr Ito (ana)"


def test_the_command_prints_its_link_and_updates_the_grades_when_it_stops(typed):
    command = [sys.executable, "-m", "annexam", "review", "release", "--out", "grades", "--no-browser"]
    with subprocess.Popen(command, cwd=typed, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as desk:
        try:
            link = desk.stdout.readline().strip()
            assert urlsplit(link).hostname == "127.0.0.1" and len(urlsplit(link).path) > 30
            request = Request(f"{link}save", json.dumps(SAVING).encode(), {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request) as response:
                assert json.load(response)["is_stale"]
        finally:
            desk.send_signal(signal.SIGTERM)
        printed, remarks = desk.communicate()
    assert (desk.returncode, printed) == (0, "Graded 1 of 5 students. Still without a grade: 3.\n"), remarks
    assert grades_in(typed, again=False)["s404"] == 7


def test_the_browser_is_not_given_the_secret_on_its_command_line(typed, monkeypatch):
    opened = Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    server = LocalServer(Desk(typed / "release", typed / "grades"))
    with server.in_browser():
        address = opened.get(timeout=20)
        page = type(typed)(url2pathname(urlsplit(address).path))
        assert server.address in page.read_text() and urlsplit(server.address).path not in address
        assert page.parent.stat().st_mode & 0o077 == 0
    assert not page.exists()
    server.stop()
    # In a thread, since a browser's tests may have left an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(server.run).result()


@pytest.mark.parametrize(
    ("release", "out", "cause"),
    [
        ("typed/release", "typed/handed", "no grading for the desk"),
        ("typed/release", "paper/grades", "another release"),
    ],
)
def test_a_folder_that_is_not_this_releases_grades_is_refused(samples, run, monkeypatch, release, out, cause):
    monkeypatch.chdir(samples[0])
    assert cause in run(f"review {release} --out {out} --no-browser", 1).output


def test_a_port_in_use_is_named(typed, run, monkeypatch):
    monkeypatch.chdir(typed)
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"cannot listen on port {port}" in run(f"review release --out grades --port {port}", 1).output
