"""What one sender can use up, and what the log may hold."""

import random
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from live_process import serving
from live_site import AFTER, DEADLINE, Site, right
from term_course import release

from annexam import limits
from annexam.live.routes.rate_limits import Lane

SMALL_LIMITS = """
from annexam import limits
limits.SAVING_RATE = limits.STRANGER_RATE = limits.PAGE_RATE = limits.Rate(5, 0.01, 4)
"""
FAULTY = """
from flask import request
from annexam.live import practice
practice.opened = lambda *_: int(request.path)
"""


def is_closed(connection):
    connection.settimeout(30)
    with suppress(ConnectionError):
        return connection.recv(1000) == b""
    return True


def test_a_flood_is_refused_and_costs_nobody_else_at_that_address(course):
    release()
    with serving("hw", before=SMALL_LIMITS + FAULTY) as service:
        flooding, other = service.tab("s1"), service.tab("s2")
        for count in range(5):
            flooding.save({"q1.P": str(count)})
        assert "too many" in flooding.save({"q1.P": "9"}, 429)["error"]
        guesses = [service.get(f"/u/{number:032x}/") for number in range(6)]
        assert [each.status_code for each in guesses] == [401] * 5 + [429]
        assert int(guesses[-1].headers["Retry-After"]) > 0
        assert service.get("/lti/jwks").status_code == service.get(flooding.address).status_code == 200
        other.save({"q1.P": "1"})

        announced = {"Content-Length": str(limits.REQUEST_BYTES + 1)}
        assert service.get(f"{other.address}save", "POST", headers=announced).status_code == 413
        assert service.get("/lti/launch", "POST", [b"x" * 1000] * 101).status_code == 413

        assert [service.get(other.address.removesuffix("a/1/")).status_code for _ in range(2)] == [503, 503]
        log = Path("log.txt").read_text()
        assert log.count("ValueError") == 1 and other.address.split("/")[2] not in log


def test_slow_and_idle_connections_keep_nobody_out(course):
    release()
    small = "from annexam import limits\nlimits.CONNECTIONS, limits.REQUEST_SECONDS = 80, 2"
    with serving("hw", before=small) as service, ExitStack() as stack:

        def sending(text):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            connection.sendall(text.encode())
            return connection

        idle = [sending("") for _ in range(100)]
        slow = [sending("POST /lti/login HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nx") for _ in range(30)]
        slow.append(sending("GET / HTTP/1.1\r\nX: "))
        assert service.get("/lti/jwks").status_code == 200
        service.tab("s1").submit(right("s1"))
        assert is_closed(idle[0]) and all(map(is_closed, slow))
        assert Path("log.txt").read_text() == ""


def test_a_lane_admits_what_a_bucket_of_tokens_would():
    chance, rate = random.Random(1), limits.Rate(10, 120, 1)
    lane, now, tokens, refused = Lane(rate, 1, 0), 0.0, rate.burst, 0
    for _ in range(3000):
        pause = 100 if chance.random() < 0.01 else chance.randrange(6) / 8
        now, tokens = now + pause, min(rate.burst, tokens + pause * 2)
        assert lane.delay("one", now) == max(0, (1 - tokens) / 2)
        tokens, refused = (tokens - 1, refused) if tokens >= 1 else (tokens, refused + 1)
    assert refused > 100
    lane.under_way["another"] = 1
    assert lane.delay("another", now)


def test_past_the_most_submissions_the_last_save_still_counts(course, monkeypatch):
    monkeypatch.setattr(limits, "SUBMISSIONS", 2)
    release(top=DEADLINE)
    site = Site()
    tab = site.tab("s1")
    for value in "12":
        tab.submit({"q1.P": value})
    tab.submit(right("s1"), 413)
    site.at(AFTER)
    site.service.keep_up()
    assert [each["answers"] for each in tab.save()["receipts"]] == [1, 1, 4]


def test_any_text_comes_back_as_it_was_saved(course):
    release()
    site = Site()
    for text in ('a"b\\', "[1, 2]", "{}", "null", "1.10", "\0x\n😀", ""):
        site.tab("s1").save({"q1.P": text})
        assert site.tab("s1", "other").save({"q1.P": text})["answers"] == {"q1.P": text}
