"""Pages into papers, and papers to students."""

import random

import pytest

from annexam.readers.staff.decisions import BlankPage, PagePlace, PaperOwner
from annexam.scans.model import NOT_LOCATED, PageScan

SPARE, OTHER_SPARE = 3, 4
TORN = PageScan("torn-1", "torn.jpg", problem="No corner code.")


def owners(pile):
    return sorted(paper.student for paper in pile.papers)


def problems(pile):
    return sorted((problem.kind, *problem.students) for problem in pile.problems)


def settling(problem, student):
    return PaperOwner(problem.paper, student, problem.box.ink if problem.box else "")


def without_page_of(exam, name, pages):
    return [page for page in pages if page.number != exam.box(name).page]


def test_the_order_of_pages_and_a_rescan_change_nothing(exam):
    pages = [*exam.scans(0), *exam.scans(1), *exam.scans(1, scan="again"), *exam.scans(2)]
    for seed in range(5):
        random.Random(seed).shuffle(pages)
        pile = exam.pile(pages)
        assert (owners(pile), problems(pile)) == (["s101", "s102", "s347"], [])


def test_a_missing_page_holds_its_student_until_it_is_found_or_called_blank(exam):
    pages = without_page_of(exam, "q1.sum", exam.scans())
    pile = exam.pile(pages)
    assert problems(pile) == [("missing", "s101")]
    assert pile.papers[0].absent["q1.sum"] == "to-review"
    blank = BlankPage(pile.papers[0].id, exam.box("q1.sum").page)
    assert problems(exam.pile(pages, blank)) == []
    assert "q1.sum" in exam.pile(exam.scans(), blank).papers[0].boxes


def test_a_missing_cover_of_a_named_sheet_is_only_mentioned(exam):
    pile = exam.pile(exam.scans()[1:])
    assert problems(pile) == []
    assert "page 1 of s101" in pile.warnings[0]


def test_each_box_comes_from_a_scan_that_shows_it_and_ink_in_any_scan_counts(exam):
    hidden = {"text": "", "doubt": NOT_LOCATED}
    first = exam.scans(changes={"q1.exp1": hidden, "q1.exp3": ""})
    second = exam.scans(changes={"q1.exp2": hidden, "q1.exp3": {"text": "", "doubt": "Ink near it."}}, scan="again")
    pile = exam.pile(first + second)
    assert (problems(pile), [box.scan.name for box in pile.papers[0].to_review]) == ([], ["q1.exp3"])


def test_two_writings_of_a_page_wait_for_a_choice(exam):
    number = exam.box("q1.sum").page
    second = exam.scans(changes={"q1.sum": "1.0000"}, scan="later")[number - 1]
    pile = exam.pile([*exam.scans(), second])
    assert problems(pile) == [("doubled", "s101")]
    assert len(pile.problems[0].pages) == 2
    chosen = exam.pile([*exam.scans(), second], PagePlace(second.id, pile.papers[0].id, number))
    assert (problems(chosen), chosen.papers[0].boxes["q1.sum"].text) == ([], "1.0000")
    assert problems(exam.pile([*exam.scans(), second], PagePlace(second.id))) == []


def test_an_unreadable_page_that_is_placed_by_hand_is_read_by_hand(exam):
    pages, number = [*without_page_of(exam, "q1.sum", exam.scans()), TORN], exam.box("q1.sum").page
    assert [problem[0] for problem in problems(exam.pile(pages))] == ["missing", "unreadable"]
    pile = exam.pile(pages, PagePlace(TORN.id, exam.sheets[0].code, number))
    assert problems(pile) == []
    assert pile.papers[0].boxes["q1.sum"].status == "to-review"


def test_a_file_that_cannot_be_opened_holds_whoever_has_no_paper(exam):
    damaged = PageScan("damaged-1", "scans.pdf", problem="Damaged.", has_picture=False)
    assert problems(exam.pile([*exam.scans(), damaged])) == [("unreadable", "s102", "s347")]


def test_a_page_of_another_exam_is_nobodys(exam):
    pile = exam.pile([PageScan("other-1", "other.jpg", "ZZZZZZZZ", number=1)])
    assert pile.papers == []
    assert "another exam" in pile.problems[0].message


def test_a_spare_goes_to_the_student_whose_id_is_on_it(exam):
    untouched = exam.scans(2, dict.fromkeys(exam.answers(2), ""))
    unused = exam.scans(OTHER_SPARE, dict.fromkeys(exam.answers(OTHER_SPARE), ""))
    pile = exam.pile([*exam.scans(SPARE, {"id": "347"}), *untouched, *unused])
    assert ([(paper.student, paper.sheet) for paper in pile.papers], problems(pile)) == (
        [("s347", exam.sheets[SPARE].code)],
        [],
    )


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("", "No id"),
        ("3?7", "must read"),
        ("348", "not on the roster"),
        ({"text": "101", "confidence": 0.7}, "not clear"),
        ({"text": "101", "confidence": 0.99, "rivals": (("102", 0.005),)}, "may be that of s102"),
        ({"text": "347", "doubt": "The row for corrections is used."}, "corrections"),
    ],
)
def test_a_doubtful_id_goes_to_a_person_and_leaves_nobody_missing(exam, written, cause):
    pages = exam.scans(SPARE, {"id": written})
    pile = exam.pile(pages)
    (problem,) = pile.problems
    assert cause in problem.message
    assert (owners(pile), sorted(problem.students)) == ([""], ["s101", "s102", "s347"])
    settled = exam.pile(pages, settling(problem, "s102"))
    assert (owners(settled), problems(settled)) == (["s102"], [])


def test_two_papers_that_claim_one_id_are_given_to_neither(exam):
    pages = [*exam.scans(SPARE, {"id": "101"}), *exam.scans(0)]
    pile = exam.pile(pages)
    assert owners(pile) == ["", ""]
    spare = next(problem for problem in pile.problems if problem.box)
    assert "s102" in spare.candidates
    settled = exam.pile(pages, settling(spare, "s102"))
    assert (owners(settled), problems(settled)) == (["s101", "s102"], [])
    assert problems(exam.pile(pages, *(settling(each, "s101") for each in pile.problems))) != []


def test_a_clear_id_one_digit_from_that_of_a_student_with_no_paper_goes_to_a_person(exam):
    pages = exam.scans(SPARE, {"id": "101"})
    pile = exam.pile(pages)
    (problem,) = pile.problems
    assert (owners(pile), list(problem.candidates)) == ([""], ["s101", "s102"])
    settled = exam.pile(pages, settling(problem, "s101"))
    assert (owners(settled), problems(settled)) == (["s101"], [])
    with_both = exam.pile([*pages, *exam.scans(1)])
    assert (owners(with_both), problems(with_both)) == (["s101", "s102"], [])


def test_an_untouched_named_sheet_is_not_a_zero_until_a_person_says_so(exam):
    pile = exam.pile(exam.scans(0, dict.fromkeys(exam.answers(0), "")))
    assert problems(pile) == [("identity", "s101")]
    assert set(problems(exam.pile(exam.scans()[:1]))) == {("missing", "s101")}


def test_an_uploader_must_be_the_sheets_owner(exam):
    pile = exam.pile([*exam.scans(0, uploader="s101"), *exam.scans(0, hand="other", uploader="s102")])
    assert (owners(pile), problems(pile)) == (["", "s101"], [("identity", "s102")])
    assert owners(exam.pile(exam.scans(SPARE, {"id": "347"}, uploader="s102"))) == [""]
    assert owners(exam.pile(exam.scans(SPARE, uploader="s102"))) == ["s102"]


def test_photocopies_of_one_sheet_are_told_apart_by_the_id_on_each_page(versions):
    copies = [versions.scans(0, {"id": digits}, hand=digits) for digits in ("101", "102", "347")]
    scanned = [page for pages in copies for page in pages]
    pile = versions.pile(random.Random(0).sample(scanned, len(scanned)))
    assert (owners(pile), problems(pile)) == (["s101", "s102", "s347"], [])
    for paper, pages in zip(sorted(pile.papers, key=lambda each: each.student), copies, strict=True):
        assert {box.page.id for box in paper.boxes.values()} <= {page.id for page in pages}


def test_every_page_of_photocopies_is_accounted_for(versions):
    scanned = [page for digits in ("101", "102") for page in versions.scans(0, {"id": digits}, hand=digits)]
    pile = versions.pile(scanned)
    without_boxes = [page.id for page in scanned if not page.boxes]
    assert without_boxes and all("photocopied" in pile.unused[page] for page in without_boxes)
    assert not pile.warnings


def test_photocopies_that_are_read_as_one_students_leave_nobody_missing(versions):
    pile = versions.pile([page for hand in "ab" for page in versions.scans(0, {"id": "101"}, hand=hand)])
    assert set(owners(pile)) == {""}
    assert all("s347" in problem.students for problem in pile.problems)


def test_pages_of_one_sheet_with_two_ids_are_not_one_students(versions):
    first, second = (versions.scans(0, {"id": digits}, hand=digits) for digits in ("101", "347"))
    assert owners(versions.pile(first[:2] + second[2:])) == [""]
