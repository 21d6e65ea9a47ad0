"""The key chooses which boxes a person sees, and changes no reading."""

import numpy as np
import pytest
from scanned_exams import decisions

from annexam.readers.staff.decisions import BoxText
from annexam.scans.model import NOT_LOCATED
from annexam.workflows.grading.mark_class import MarkedClass
from annexam.workflows.paper.marking import PaperMarker, answers_of


def paper_with(exam, changes, *decided, **options):
    (paper,) = exam.pile(exam.scans(changes=changes, **options), *decided).papers
    return paper


def shown(paper):
    return [box.scan.name for box in paper.to_review]


def after_a_slip(exam):
    """The first exponential is wrong in its second decimal, and all the rest follows from that."""
    right = exam.answers(0)
    exps = np.array([float(right[f"q1.exp{n}"]) for n in (1, 2, 3)]) + np.array([0.07, 0, 0])
    p = exps / exps.sum()
    target = np.rint([float(right[f"q1.p{n}"]) - float(right[f"q1.grad{n}"]) for n in (1, 2, 3)])
    values = {"sum": exps.sum(), "loss": -np.log(p.round(4) @ target)}
    values |= {
        f"{name}{n + 1}": row[n] for name, row in (("exp", exps), ("p", p), ("grad", p - target)) for n in range(3)
    }
    return {f"q1.{name}": f"{value:.4f}" for name, value in values.items()}


def test_right_answers_and_sure_blanks_need_nobody(exam):
    assert shown(paper_with(exam, {"q1.loss": ""})) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda right: "7.7777",
        lambda right: right[:-2],
        lambda right: {"text": f"-{right}", "confidence": 0.98},
        lambda right: f"{float(right) * 10:.4f}",
        lambda right: "0.?2",
        lambda right: {"confidence": 0.2},
        lambda right: {"doubt": "There is ink outside the cells."},
        lambda right: {"text": "", "doubt": "There is ink near it."},
    ],
)
def test_whatever_may_lose_or_wrongly_gain_a_mark_is_shown_as_it_was_read(exam, change):
    paper = paper_with(exam, {"q1.loss": change(exam.answers(0)["q1.loss"])})
    assert shown(paper) == ["q1.loss"]
    assert all(box.text == box.scan.text for box in paper.boxes.values())


def test_a_reading_is_not_moved_to_a_rival_that_is_right(exam):
    rivals = ((exam.answers(0)["q1.loss"], 0.49),)
    box = paper_with(exam, {"q1.loss": {"text": "7.7777", "confidence": 0.5, "rivals": rivals}}).boxes["q1.loss"]
    assert (box.text, box.status) == ("7.7777", "to-review")


def test_a_named_mistake_is_accepted_only_if_it_is_surely_read(exam):
    right = exam.answers(0)["q1.loss"]
    base_ten = f"{float(right) / np.log(10):.4f}"
    box = paper_with(exam, {"q1.loss": base_ten}).boxes["q1.loss"]
    assert (box.verdict, box.status) == ("wrong", "accepted")
    assert shown(paper_with(exam, {"q1.loss": {"text": base_ten, "confidence": 0.85}})) == ["q1.loss"]
    assert shown(paper_with(exam, {"q1.loss": {"text": base_ten, "rivals": ((right, 0.01),)}})) == ["q1.loss"]


def test_after_a_correction_the_boxes_that_follow_from_it_need_nobody(exam):
    written = after_a_slip(exam)
    marker = PaperMarker(exam.key, exam.release, exam.scans(changes=written | {"q1.sum": "99.0000"}))
    (paper,) = marker.pile(decisions()).papers
    assert len(shown(paper)) > 2
    corrections = [
        BoxText(paper.id, name, written[name], ink=paper.boxes[name].scan.ink) for name in ("q1.exp1", "q1.sum")
    ]
    marker.mark_again(paper, decisions(*corrections))
    assert shown(paper) == []
    assert paper.boxes["q1.p1"].verdict == "follow-through"
    marker.mark_again(paper, decisions())
    assert paper.boxes["q1.sum"].text == "99.0000"


def test_a_reading_that_looks_right_is_shown_if_its_rival_would_let_later_answers_follow(exam):
    right = exam.answers(0)
    # The student's later answers rest on the sum that they wrote, which is read as the right one.
    own_sum = float(right["q1.sum"]) + 0.5
    written = {f"q1.p{n}": f"{float(right[f'q1.exp{n}']) / own_sum:.4f}" for n in (1, 2, 3)}
    written |= dict.fromkeys(["q1.loss", "q1.grad1", "q1.grad2", "q1.grad3"], "")
    assert "q1.sum" not in shown(paper_with(exam, written))
    assert "q1.sum" in shown(paper_with(exam, written | {"q1.sum": {"rivals": ((f"{own_sum:.4f}", 0.01),)}}))


def test_an_answer_whose_mark_is_withheld_is_shown(exam):
    others = exam.answers(1)
    paper = paper_with(exam, {name: text for name, text in others.items() if name.startswith("q1.")})
    marked = MarkedClass(exam.key, exam.sheets[:1], [answers_of(paper)]).cohorts[0]
    withheld = {
        name for name, is_withheld in zip(marked.names, marked.marks.withheld[:, 0], strict=True) if is_withheld
    }
    assert withheld
    assert withheld <= set(shown(paper))


def test_a_decision_holds_for_a_rescan_and_not_for_other_handwriting(exam):
    changes = {"q1.loss": "7.7777"}
    paper = paper_with(exam, changes)
    decision = BoxText(paper.id, "q1.loss", "1.1111", ink=paper.boxes["q1.loss"].scan.ink)
    assert paper_with(exam, changes, decision, scan="again").boxes["q1.loss"].text == "1.1111"
    assert shown(paper_with(exam, changes, decision, hand="other")) == ["q1.loss"]


def test_what_was_decided_of_a_box_that_a_scan_cut_off_gives_way_to_a_scan_that_shows_it(exam):
    cut_off = exam.scans(changes={"q1.loss": {"text": "", "doubt": NOT_LOCATED, "ink": "cut"}}, scan="cut")
    said_blank = BoxText(exam.sheets[0].code, "q1.loss", "", ink="cut")
    assert exam.pile(cut_off, said_blank).papers[0].boxes["q1.loss"].status == "reviewed"
    box = exam.pile([*cut_off, *exam.scans()], said_blank).papers[0].boxes["q1.loss"]
    assert (box.text, box.status) == (exam.answers(0)["q1.loss"], "accepted")


def test_illegible_handwriting_is_unreadable_and_holds_nobody(exam):
    paper = paper_with(exam, {"q1.loss": "?"})
    decision = BoxText(paper.id, "q1.loss", "", is_unreadable=True, ink=paper.boxes["q1.loss"].scan.ink)
    box = paper_with(exam, {"q1.loss": "?"}, decision).boxes["q1.loss"]
    assert (box.status, box.verdict) == ("reviewed", "unreadable")


def test_a_box_that_a_person_has_scored_needs_no_reading(exam):
    pages = exam.scans(changes={"q1.loss": "?"})
    assert shown(PaperMarker(exam.key, exam.release, pages, {"s101": ["q1"]}).pile(decisions()).papers[0]) == []


def test_no_misreading_loses_a_mark_unseen(exam):
    """Whatever one character is misread as, the marks after review are those of what was written."""
    rng = np.random.default_rng(0)
    for written in (exam.answers(0), exam.answers(0) | after_a_slip(exam)):
        for _ in range(15):
            name = rng.choice([name for name in written if name.startswith("q1.")])
            place = rng.integers(len(written[name]))
            misread = written[name][:place] + rng.choice([*"0123456789.-", ""]) + written[name][place + 1 :]
            change = {"text": misread, "confidence": 0.95, "rivals": ((written[name], 0.04),)}
            marker = PaperMarker(exam.key, exam.release, exam.scans(changes=written | {name: change}))
            (paper,), made = marker.pile(decisions()).papers, decisions()
            while paper.to_review:
                box = paper.to_review[0]
                made.add(BoxText(paper.id, box.scan.name, written[box.scan.name], ink=box.scan.ink))
                marker.mark_again(paper, made)
            files = [answers_of(paper), answers_of(paper_with(exam, written))]
            given, due = MarkedClass(exam.key, exam.sheets[:1] * 2, files).totals
            assert given >= due, (name, misread)
