"""Writing that the network is never shown, or takes for a plain digit, goes to a person."""

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from scanned_exams import DPI

from annexam.course.exams.paper_layout import Rectangle
from annexam.handwriting.pen import Writer
from annexam.readers.staff.decisions import BlankPage, BoxText, EmptyBoxes
from annexam.scans.box_ink import OUTSIDE
from annexam.scans.doubles import is_rescan
from annexam.scans.geometry import around, outline
from annexam.scans.long_strokes import CROSSED_OUT
from annexam.scans.model import FADED, WRITTEN_ELSEWHERE
from annexam.scans.odd_cells import CROSSED_ZERO, OVERWRITTEN, SQUEEZED_SIGN, Digit, has_squeezed_sign, overwritten
from annexam.scans.page import PageReader
from annexam.scans.page_boxes import GAP, LEADING_ZERO
from annexam.scans.simulation import photographed, scanned
from annexam.workflows.paper.marking import _differs_only_in_sign
from annexam.workflows.simulation.simulated_exam import in_pixels

# A box with free paper to its right and below it.
LAST = "q1.loss"


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def page_with(exam, name, changes=None, **options):
    return exam.pictures(changes=changes, **options)[exam.box(name).page - 1]


def dash(page, x, y, length):
    left, top, width, height = in_pixels(Rectangle(x, y, length, 0.25), DPI)
    ImageDraw.Draw(page).rectangle((left, top, left + width, top + height), fill=40)
    return page


def write(page, text, x, y, rng):
    cells = [in_pixels(Rectangle(x + 4 * place, y, 4, 7), DPI) for place in range(len(text))]
    Writer.random(rng).write(page, text, cells, rng)
    return page


def doubts(page):
    return {box.name: box.doubt for box in page.boxes if box.doubt}


def blanks(exam, problem):
    return {name: "" for name in exam.answers(0) if name.startswith(problem)}


@pytest.mark.parametrize("gap", [0.5, 2, 3])
@pytest.mark.parametrize("name", [LAST, "q1.p2"])
def test_a_minus_before_a_comb_is_noticed_and_is_in_the_crop(exam, rng, name, gap):
    first = exam.box(name).cells[0]
    read = exam.read(scanned(dash(page_with(exam, name), first.x - gap - 2.8, first.y + 4, 2.8), rng))
    assert doubts(read)[name] == OUTSIDE
    assert read.box(name).region[0] < first.x - gap - 4


@pytest.mark.parametrize("distort", [scanned, photographed])
@pytest.mark.parametrize("place", ["after", "under"])
def test_writing_just_outside_a_filled_comb_is_noticed(exam, rng, place, distort):
    x, y, width, height = outline(exam.box(LAST))
    text, at = ("-3", (x + width + 1.5, y)) if place == "after" else ("0.9888", (x + 16, y + height + 0.5))
    assert doubts(exam.read(distort(write(page_with(exam, LAST), text, *at, rng), rng))) == {LAST: OUTSIDE}


def test_without_the_printed_page_a_minus_is_noticed_and_captions_are_not(exam, rng):
    first = exam.box(LAST).cells[0]
    page = scanned(dash(page_with(exam, LAST), first.x - 4.8, first.y + 4, 2.8), rng)
    (read,), _ = PageReader(exam.release, lambda code: None).read(page, "page-1")
    assert LAST in doubts(read) and "q1.p2" not in doubts(read)


def test_working_that_keeps_its_distance_is_not_shown(exam, rng):
    x, y, _, height = outline(exam.box(LAST))
    read = exam.read(scanned(write(page_with(exam, LAST), "0.9888", x + 16, y + height + 6, rng), rng))
    assert not doubts(read) and not read.doubt_of_blanks


@pytest.mark.parametrize("digit", "0138")
def test_a_minus_squeezed_in_with_the_first_digit_is_noticed(exam, rng, digit):
    first = exam.box(LAST).cells[0]
    page = dash(page_with(exam, LAST, {LAST: f"{digit}.25"}), first.x + 0.2, first.y + 4, 1.1)
    assert doubts(exam.read(scanned(page, rng))) == {LAST: SQUEEZED_SIGN}


def test_the_corner_of_a_wide_4_is_no_minus():
    cell = Image.new("L", (30, 42))
    ImageDraw.Draw(cell).line((20, 36, 20, 6, -1, 24, 28, 24), 200, 2)
    assert not has_squeezed_sign(np.asarray(cell), "4")


@pytest.mark.parametrize(("text", "expected"), [("1 5", {LAST: GAP}), ("1. 5", {}), ("- 15", {})])
def test_a_gap_between_digits_is_shown_if_it_could_be_the_point(exam, rng, text, expected):
    assert doubts(exam.read(scanned(page_with(exam, LAST, {LAST: text}), rng))) == expected


def test_a_digit_that_is_gone_over_heavily_is_noticed(exam, rng):
    page = page_with(exam, LAST, {LAST: "0.2851"})
    x, y, width, height = map(round, in_pixels(around([exam.box(LAST).cells[3]], -0.6), DPI))
    page.paste(page.crop((x, y, x + width, y + height)).filter(ImageFilter.MinFilter(3)), (x, y))
    assert doubts(exam.read(scanned(page, rng))) == {LAST: OVERWRITTEN}


@pytest.mark.parametrize(
    ("darkness", "unreadable", "is_shown"), [(110, 0.3, False), (140, 0.0, False), (140, 0.3, True), (170, 0.0, True)]
)
def test_a_somewhat_heavy_digit_is_shown_only_if_the_network_suspects_it(darkness, unreadable, is_shown):
    stroke = np.pad(np.ones((20, 3), np.uint8), 5)
    boxes = {"usual": [Digit(100 * stroke, 0.0)] * 5, "odd": [Digit(darkness * stroke, unreadable)]}
    assert overwritten(boxes) == ({"odd"} if is_shown else set())


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [("0.1107", -0.11068, True), ("-2", 2, True), ("0.1107", 0.1107, False), ("0.3", -0.9, False), ("1/2", -1, False)],
)
def test_a_difference_of_sign_alone(text, value, expected):
    assert _differs_only_in_sign(text, value) == expected


def test_a_named_mistake_that_is_only_a_sign_is_always_shown(exam):
    (paper,) = exam.pile(exam.scans(changes={LAST: f"-{exam.answers(0)[LAST]}"})).papers
    assert [box.scan.name for box in paper.to_review] == [LAST]


def test_a_blank_problem_is_doubted_only_if_its_part_of_the_page_has_writing(exam, rng):
    page = page_with(exam, LAST, blanks(exam, "q1"))
    for distort in (scanned, photographed):
        read = exam.read(distort(page, rng))
        assert not doubts(read) and not read.doubt_of_blanks
    x, y, _, height = outline(exam.box(LAST))
    assert exam.read(scanned(write(page, "0.25", x, y + height + 20, rng), rng)).doubt_of_blanks == WRITTEN_ELSEWHERE


def test_one_empty_box_is_doubted_if_its_answer_may_be_in_the_working(exam, rng):
    page = page_with(exam, LAST, {LAST: ""})
    assert not exam.read(scanned(page, rng)).doubt_of_blanks
    x, y, _, height = outline(exam.box(LAST))
    assert exam.read(scanned(write(page, "0.25", x, y + height + 20, rng), rng)).doubt_of_blanks == WRITTEN_ELSEWHERE


def curve(page, start, end):
    along = np.linspace(0, 1, 30)[:, None]
    points = start + along * np.subtract(end, start) + 3 * np.sin(np.pi * along) * (0, 1)
    ImageDraw.Draw(page).line((points * DPI / 25.4).ravel().tolist(), 60, 3)
    return page


@pytest.mark.parametrize("distort", [scanned, photographed])
@pytest.mark.parametrize("ends", [(20, 170), (120, 90)])
def test_a_stroke_across_a_problem_shows_all_its_boxes_though_it_touches_none(exam, rng, distort, ends):
    own = [name for name in exam.answers(0) if name.startswith("q1.")]
    top = min(outline(exam.box(name)).y for name in own)
    page = curve(page_with(exam, LAST), (ends[0], top - 50), (ends[1], top - 10))
    assert doubts(exam.read(distort(page, rng))) == dict.fromkeys(own, CROSSED_OUT)


def test_crossed_out_working_and_figures_on_the_diagram_take_nothing_back(exam, rng):
    x, y, _, height = outline(exam.box(LAST))
    page = curve(page_with(exam, LAST), (x, y + height + 8), (x + 80, y + height + 30))
    top = min(outline(exam.box(name)).y for name in exam.answers(0) if name.startswith("q1."))
    for step in range(4):
        write(page, "0.2748", 50 + 15 * step, top - 55 + 9 * step, rng)
    assert not doubts(exam.read(scanned(page, rng)))


def test_a_written_answer_is_shown_with_what_runs_on_under_its_frame(exam, rng):
    x, y, _, height = outline(exam.box("q3.text"))
    page, foot = page_with(exam, "q3.text", {"q3.text": "words"}), y + height
    _, top, _, shown = exam.read(scanned(page, rng)).box("q3.text").region
    assert top + shown < foot + 4
    _, top, _, shown = exam.read(scanned(write(page, "888", x + 20, foot + 18, rng), rng)).box("q3.text").region
    assert top < y and top + shown > foot + 25


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_lone_zero_is_shown_if_a_1_may_be_written_over_it(exam, rng, is_changed):
    page = page_with(exam, LAST, {LAST: ""})
    x, y, width, height = in_pixels(around([exam.box(LAST).cells[0]], -1.2), DPI)
    ImageDraw.Draw(page).ellipse((x, y, x + width, y + height), None, 60, 2)
    if is_changed:
        ImageDraw.Draw(page).line((x + 0.7 * width, y, x + 0.3 * width, y + height), 60, 2)
    box = exam.read(scanned(page, rng)).box(LAST)
    assert (box.text, box.doubt) == ("0", CROSSED_ZERO if is_changed else "")


def test_a_zero_before_another_digit_is_shown(exam, rng):
    assert doubts(exam.read(scanned(page_with(exam, LAST, {LAST: "01"}), rng))) == {LAST: LEADING_ZERO}


@pytest.mark.parametrize(("name", "down"), [("q2.choice", -24), ("q3.text", 25)])
def test_a_problems_only_box_shows_writing_that_is_far_from_it(exam, rng, name, down):
    x, y, _, height = outline(exam.box(name))
    top = y + down + (height if down > 0 else 0)
    box = exam.read(scanned(write(page_with(exam, name, {name: ""}), "888", x + 120, top, rng), rng)).box(name)
    assert not box.is_empty
    assert box.region[1] < top + 2 < box.region[1] + box.region[3]


def test_pencil_that_vanishes_is_one_question_and_a_grey_rescan_answers_it(exam, rng):
    printed, written = page_with(exam, LAST, blanks(exam, "q")), page_with(exam, LAST)
    pencil = ImageChops.darker(printed, Image.blend(written, Image.new("L", written.size, 255), 0.75))
    faded, grey = exam.read(pencil.point(lambda level: 255 * (level > 170))), exam.read(scanned(pencil, rng))
    assert faded.doubt_of_blanks == FADED and not grey.is_two_tone
    others = [page for page in exam.scans() if page.number != faded.number]
    pile = exam.pile([*others, faded])
    assert [(each.kind, each.students) for each in pile.problems] == [("blanks", ("s101",))]
    assert not pile.papers[0].to_review

    said_blank = BoxText(pile.papers[0].id, LAST, "", ink=faded.box(LAST).ink)
    pile = exam.pile([*others, faded, grey], EmptyBoxes(faded.id, are_blank=True), said_blank)
    assert not pile.problems
    assert pile.papers[0].boxes[LAST].text == exam.answers(0)[LAST]


def test_other_writing_in_black_and_white_is_no_rescan(exam, rng):
    other = scanned(page_with(exam, LAST, seed=1), rng, bilevel=True)
    assert not is_rescan(exam.read(other), exam.read(page_with(exam, LAST)))


def test_an_answer_that_a_person_found_elsewhere_outlives_a_rescan(exam):
    number, paper = exam.box(LAST).page, exam.sheets[0].code
    pages = exam.scans(changes={LAST: ""})
    page = pages[number - 1] = replace(pages[number - 1], doubt_of_blanks=WRITTEN_ELSEWHERE)
    found = EmptyBoxes(page.id, False, paper, number)
    typed = BoxText(paper, LAST, "0.25", ink=exam.pile(pages, found).papers[0].boxes[LAST].scan.ink)
    box = exam.pile(exam.scans(changes={LAST: ""}, scan="again"), found, typed).papers[0].boxes[LAST]
    assert (box.text, box.status) == ("0.25", "reviewed")


def test_a_person_says_once_whether_a_pages_empty_boxes_are_blank(exam):
    number, names = exam.box(LAST).page, blanks(exam, "q1")
    pages = exam.scans(changes=names)
    page = pages[number - 1] = replace(pages[number - 1], doubt_of_blanks=WRITTEN_ELSEWHERE)
    paper = exam.sheets[0].code
    assert [each.kind for each in exam.pile(pages, BlankPage(paper, number)).problems] == ["blanks"]
    pile = exam.pile(pages, EmptyBoxes(page.id, are_blank=True))
    assert not pile.problems and not pile.papers[0].to_review

    answered = EmptyBoxes(page.id, are_blank=False)
    pile = exam.pile(pages, answered)
    assert not pile.problems and {box.scan.name for box in pile.papers[0].to_review} == names.keys()
    reading = BoxText(paper, LAST, "0.5", ink=pile.papers[0].boxes[LAST].scan.ink)
    assert exam.pile(pages, answered, reading).papers[0].boxes[LAST].text == "0.5"


def test_a_loose_photocopied_page_is_offered_to_the_paper_that_lacks_it(versions):
    first, second = versions.scans(changes={"id": "101"}), versions.scans(changes={"id": "102"}, hand="other")
    at = versions.box(LAST).page - 1
    second[at] = versions.scans(hand="other")[at]
    (problem,) = (each for each in versions.pile(first + second).problems if each.kind == "identity")
    assert problem.candidates[0] == "s102"
