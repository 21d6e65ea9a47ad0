"""Only one firm cross, with nothing round it, can lose a mark unseen."""

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import ImageDraw
from scanned_exams import DPI

from annexam.scans.box_ink import BoxInk
from annexam.scans.geometry import outline
from annexam.scans.ink import is_same_ink
from annexam.scans.model import UNANSWERED
from annexam.scans.registration import SCALE, View
from annexam.scans.simulation import photographed, scanned
from annexam.scans.ticks import read_ticks

CHOICE = "q2.choice"
# Strokes in millimetres from the top left of a square of 5.
CROSS = [[(0.7, 0.7), (4.3, 4.4)], [(4.4, 0.6), (0.6, 4.3)]]
TICK = [[(0.6, 2.4), (2, 4.3), (6.3, -1.3)]]
STRIKE = [[(-1.5, 2.5), (6.5, 2.4)]]
ZIGZAG = [[(0, 1.8), (5, 1.5), (0, 3.3), (5, 3)]]


def moved(strokes, across, down=0):
    return [[(x + across, y + down) for x, y in stroke] for stroke in strokes]


def drawn(page, cell, strokes, shade=30):
    for stroke in strokes:
        points = (np.array(stroke) + cell[:2]) * DPI / 25.4
        ImageDraw.Draw(page).line(points.ravel().tolist(), shade, 2)
    return page


@pytest.fixture(scope="module")
def unticked(exam):
    return exam.pictures(changes={CHOICE: "", "q3.text": "words"})[exam.box(CHOICE).page - 1]


def status(exam, page, distort=scanned):
    read = exam.read(distort(page, np.random.default_rng(0)))
    pile = exam.pile([read, *(each for each in exam.scans() if each.number != read.number)])
    return pile.papers[0].boxes[CHOICE].status


def square(exam, is_right):
    box = exam.box(CHOICE)
    pairs = zip(box.choices, box.cells, strict=True)
    return next(cell for choice, cell in pairs if (choice == exam.answers(0)[CHOICE]) == is_right)


@pytest.mark.parametrize("distort", [scanned, photographed])
@pytest.mark.parametrize("strokes", [CROSS, TICK])
def test_a_right_cross_or_tick_needs_nobody(exam, unticked, strokes, distort):
    assert status(exam, drawn(unticked.copy(), square(exam, True), strokes), distort) == "accepted"


@pytest.mark.parametrize(
    ("strokes", "shade", "is_plain"),
    [(CROSS, 30, True), (CROSS, 200, False), (TICK, 30, False), ([[(1, 2.5), (4, 2.5)]], 30, False)],
)
def test_only_a_firm_cross_is_sure_enough_to_lose_a_mark(exam, unticked, strokes, shade, is_plain):
    box = exam.read(drawn(unticked.copy(), square(exam, False), strokes, shade)).box(CHOICE)
    assert box.text and not box.doubt
    assert (box.confidence > 0.9) == is_plain


@pytest.mark.parametrize("strokes", [CROSS + STRIKE, CROSS + ZIGZAG, TICK + STRIKE, CROSS + moved(CROSS, 90)])
def test_a_right_cross_that_may_be_taken_back_is_shown(exam, unticked, strokes):
    assert status(exam, drawn(unticked.copy(), square(exam, True), strokes)) == "to-review"


@pytest.mark.parametrize("stroke", [[(-3, 8), (8, -3)], [(1.5, -3), (3.5, 8)], [(-4, 4.5), (45, -25)]])
def test_a_line_that_passes_through_the_right_square_is_no_tick(exam, unticked, stroke):
    assert status(exam, drawn(unticked.copy(), square(exam, True), [stroke])) == "to-review"


def test_a_dot_in_the_right_square_is_no_tick(exam, unticked):
    dot = [[(1.9, 1.9 + step / 10), (3.1, 1.9 + step / 10)] for step in range(13)]
    assert status(exam, drawn(unticked.copy(), square(exam, True), dot)) == "to-review"


def test_writing_elsewhere_in_its_problem_is_seen_before_a_cross_loses_its_mark(exam, unticked):
    cell = square(exam, False)
    box = exam.read(drawn(unticked.copy(), cell, CROSS + moved(CROSS, 90, -15))).box(CHOICE)
    assert not box.doubt and box.confidence < 0.9
    assert box.region[1] < cell.y - 15


def test_filling_in_a_cross_makes_it_other_ink(exam, unticked):
    first, second, _ = exam.box(CHOICE).cells
    page = drawn(drawn(unticked.copy(), first, CROSS), second, CROSS)
    before = exam.read(page).box(CHOICE)
    after = exam.read(drawn(page, first, [[(5 * (step % 2), step / 8) for step in range(41)]])).box(CHOICE)
    assert (before.text, after.text) == ("A, B", "B")
    assert not is_same_ink(before.ink, after.ink)


def test_a_cross_on_the_letter_is_not_taken_for_a_blank(exam, unticked):
    page = exam.read(drawn(unticked.copy(), square(exam, True), moved(CROSS, 6.5)))
    assert page.box(CHOICE).doubt or page.doubt_of_blanks == UNANSWERED


@pytest.mark.parametrize(("shade", "is_doubted"), [(30, False), (200, True)])
def test_among_several_a_faint_cross_is_doubted_and_none_is_plain(exam, unticked, shade, is_doubted):
    box = replace(exam.box(CHOICE), several=True)
    page = drawn(drawn(unticked.copy(), box.cells[0], CROSS), box.cells[1], CROSS, shade)
    x, y, width, height = area = outline(box, 5)
    window = np.array([x, y, x + width, y + height]) * DPI / 25.4
    grey = page.resize((round(width * SCALE), round(height * SCALE)), box=tuple(window))
    ticks = read_ticks(BoxInk(box, View(np.asarray(grey), area, True)))
    assert (ticks.text, bool(ticks.doubt), ticks.is_plain) == ("A, B", is_doubted, False)
