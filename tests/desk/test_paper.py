import base64
import csv
import io
import json
import re
import time

import numpy as np
import pypdf
import pytest
from desk_samples import Marker, grades_in
from PIL import Image

from annexam.scans.simulation import scanned
from annexam.workflows.grading.grade import grade

EVERY = ("accepted", "to-review", "reviewed")


def settle_pages(marker, sat):
    unowned, unreadable, doubled = (marker.item(kind) for kind in ("identity", "unreadable", "doubled"))
    assert len(unowned["crops"]) == 2 and "s202" in unowned["candidates"]
    marker.settle("paper-owner", paper=unowned["paper"], student="s202", ink=unowned["ink"])
    ((paper, number),) = marker.ask("papers")["missing"]
    marker.settle("page", picture=unreadable["pages"][0]["id"], paper=paper, number=number)
    kept, other = (page["id"] for page in sorted(doubled["pages"], key=lambda page: page["source"]))
    counts = {"kind": "page", "picture": kept, "paper": doubled["paper"], "number": doubled["number"]}
    marker.do("settle", decisions=[counts, {"kind": "page", "picture": other}])
    assert marker.ask("attention")["items"] == []


def finish(marker, sat):
    settle_pages(marker, sat)
    written = dict(sat.values())
    while boxes := marker.boxes():
        for paper, name in boxes:
            marker.do("read", paper=paper, name=name, text=written[paper][name])
    for answer in marker.answers("q3.text"):
        marker.do("mark", answer=answer["id"], items=["1"], comment="Neat")


def test_an_exam_is_finished_at_the_desk_and_its_decisions_outlive_a_rescan(paper, sat):
    ana = Marker(paper)
    finish(ana, sat)
    assert ana.ask("start")["left"] == {"boxes": 0, "written": 0, "attention": 0}
    grades = grades_in(paper)
    assert grades == {
        "s101": pytest.approx(11 - 1 / 3, abs=1e-3),
        "s202": 11,
        "s303": 11,
        "s404": 11,
        "s505": "missing",
    }

    rng, old = np.random.default_rng(1), sorted((paper / "scans").glob(f"{sat['s101'][0]}*"))
    for page in (*old, *(paper / "scans").glob(f"{sat['s202'][0]}*")):
        scanned(Image.open(page), rng).save(page.with_suffix(".jpg"), quality=90)
        page.unlink()
    assert grades_in(paper) == grades
    with (paper / "grades" / "readings.csv").open() as file:
        assert ["s101", "q1.exp1", "7.1717", "reviewed"] in list(csv.reader(file))


def test_a_paper_is_marked_again_after_each_reading_and_the_key_is_never_sent(paper, sat):
    ana, (code, written) = Marker(paper), sat["s404"]
    open_names = lambda: {name for paper, name in ana.boxes() if paper == code}  # noqa: E731
    before = open_names()
    assert ana.boxes(statuses=["accepted"], browses=True, student="s404")[code, "q1.sum"]["text"] == written["q1.sum"]
    for name, text in (("q1.exp1", "1.5000"), ("q1.exp2", "2.5000"), ("q1.exp3", "4.0000")):
        ana.do("read", paper=code, name=name, text=text)
    assert open_names() > before
    for _ in range(3):
        ana.do("undo")
    assert open_names() == before

    assert "cannot be marked" in ana.attempt("read", paper=code, name="q1.p1", text="0..4")
    ana.do("read", paper=code, name="q1.p1", text="", is_unreadable=True)
    ana.do("read", paper=code, name="q1.p2", text="")
    reviewed = ana.boxes(statuses=["reviewed"], browses=True)
    assert [(box["text"], box["is_unreadable"]) for box in reviewed.values()] == [("", True), ("", False)]

    wrong = ana.boxes()[sat["s101"][0], "q1.exp1"]
    key = f"{float(sat['s101'][1]['q1.sum']) - sum(float(sat['s101'][1][f'q1.exp{n}']) for n in (2, 3)):.2f}"
    assert wrong["text"] == "7.1717" and not re.search(f"{key[:-1]}|wrong|verdict", json.dumps({**wrong, "page": None}))


def test_two_ticks_where_one_is_asked_for_can_be_confirmed(paper, sat):
    ana, (code, _) = Marker(paper), sat["s404"]
    ana.do("read", paper=code, name="q2.choice", text="A, B")
    assert ana.boxes(statuses=["reviewed"], browses=True)[code, "q2.choice"]["text"] == "A, B"
    assert "cannot be marked" in ana.attempt("read", paper=code, name="q2.choice", text="A, Z")


def test_the_outline_on_the_page_is_where_the_crop_is(paper, sat):
    ana = Marker(paper)
    shown = ana.boxes()[sat["s101"][0], "q1.exp1"]["page"]
    page, crop = (Image.open(io.BytesIO(ana.client.get(f"/secret/{shown[each]}").data)) for each in ("picture", "crop"))
    x, y, width, height = np.multiply(shown["outline"], page.size * 2)
    outlined = page.resize(crop.size, box=(x, y, x + width, y + height))
    assert np.corrcoef(np.ravel(outlined), np.ravel(crop))[0, 1] > 0.9


def test_a_desk_that_stops_gives_back_only_its_own_markers_papers(paper, sat):
    ana, bo = Marker(paper), Marker(paper, "bo")
    settle_pages(ana, sat)
    hers, his = ana.boxes(wants=1), bo.boxes()
    ana.desk.dismiss_all()
    assert his and Marker(paper, "cy").boxes().keys() == hers.keys()


def test_two_desks_deal_different_papers_and_neither_overwrites_unseen(paper, sat, monkeypatch):
    ana, bo = Marker(paper), Marker(paper, "bo")
    settle_pages(ana, sat)
    hers, his = ana.boxes(wants=1), bo.boxes()
    assert hers and his and {paper for paper, _ in hers}.isdisjoint(paper for paper, _ in his)
    assert Marker(paper, "cy").boxes() == {}
    assert bo.boxes(takes_over=True).keys() == {*hers, *his}
    code = sat["s101"][0]
    bo.do("read", paper=code, name="q1.exp1", text="7.1711")
    seen = ana.seen
    assert "q1.exp1 is 7.1711" in ana.attempt("read", paper=code, name="q1.exp1", text="7.1717")
    ana.do("read", paper=code, name="q1.exp1", text="7.1711", seen=seen)
    ana.do("read", paper=code, name="q1.exp1", text="7.1717")
    assert "(ana) has decided this since" in bo.attempt("undo")
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert Marker(paper, "cy").boxes()


def test_a_missing_page_counts_as_blank_and_a_score_stands_in_for_boxes(paper, sat):
    ana = Marker(paper)
    page, missing = ana.item("unreadable")["pages"][0]["id"], ana.item("missing")
    assert "no page 9" in ana.attempt(
        "settle", decisions=[{"kind": "page", "picture": page, "paper": missing["paper"], "number": 9}]
    )
    ana.settle("page", picture=page)
    ana.settle("blank-page", paper=missing["paper"], number=missing["number"])
    assert (sat["s101"][0], "q1.exp1") in ana.boxes()
    assert ana.score("s101", "", "5") == ""
    assert (sat["s101"][0], "q1.exp1") not in ana.boxes()
    assert [grades_in(paper)[student] for student in ("s101", "s303")] == [5, 6]


def test_a_paper_that_was_taken_for_another_students_is_given_back(paper, sat):
    ana = Marker(paper)
    taken = ana.ask("scores?student=s101")["sheet"]["paper"]
    ana.settle("paper-owner", paper=taken["paper"], student="s505", ink=taken["ink"])
    assert [bool(ana.ask(f"scores?student={each}")["sheet"]["paper"]) for each in ("s101", "s505")] == [False, True]


def test_feedback_has_the_students_own_handwriting_and_nobody_elses(paper, sat):
    ana = Marker(paper)
    finish(ana, sat)
    pages = {
        student: [box["page"] for box in ana.boxes(statuses=EVERY, browses=True, student=student).values()]
        for student in sat
    }
    crops = {
        student: {ana.client.get(f"/secret/{page['crop']}").data for page in own if page["crop"]}
        for student, own in pages.items()
    }
    for format in ("html", "md", "pdf"):
        grade(paper / "release", paper / "scans", paper / "grades", format)
    for student, own in crops.items():
        others = set().union(*(each for other, each in crops.items() if other != student))
        # The page of s303 that was placed by hand has no crops. Everyone else has one more, of their written answer.
        count = len(own) + (student != "s303")
        for format in ("html", "md"):
            text = (paper / "grades" / "feedback" / f"{student}.{format}").read_text()
            shown = {base64.b64decode(each) for each in re.findall(r"data:image/jpeg;base64,([\w+/=]+)", text)}
            assert own <= shown and shown.isdisjoint(others) and len(shown) == count
            assert "read as" in text and "Neat" in text
        pdf = pypdf.PdfReader(paper / "grades" / "feedback" / f"{student}.pdf")
        assert sum(len(page.images) for page in pdf.pages) == count
        assert "One unit draws one line (+3)" in "".join(page.extract_text() for page in pdf.pages)
