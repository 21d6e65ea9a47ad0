"""The marking desk in Chromium, worked from the keyboard."""

import json
from contextlib import ExitStack

import pytest
from desk_samples import MARKUP, Marker, copy_of, grades_in, paper_exam, release_of, serving, typed_homework
from helpers import sample_key
from playwright.sync_api import expect

from annexam.readers.staff.decisions import load_decisions
from annexam.scans.model import FADED, FOLDER, INDEX
from annexam.workflows.grading.grade import grade
from annexam.workflows.simulation.simulated_class import simulated_answers

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    return folder, typed_homework(folder / "typed"), paper_exam(folder / "paper")


@pytest.fixture
def sit_down(chromium):
    """Opens a desk of its own on a folder. The test fails on any script error, or request to another place."""
    faults = []
    with ExitStack() as stack:

        def open_desk(folder, tab=""):
            address = stack.enter_context(serving(folder))
            context = stack.enter_context(chromium.new_context(viewport={"width": 1400, "height": 850}))
            context.set_default_timeout(30_000)
            context.on("weberror", lambda error: faults.append(str(error.error)))
            context.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
            context.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            page = context.new_page()
            page.goto(f"{address}#{tab}")
            return page

        yield open_desk
    assert faults == []


def misread(samples, tmp_path, changes):
    """The exam, as if the network had read it otherwise. `changes` gives a box's fields from its student and name."""
    folder = copy_of(samples[0] / "paper", tmp_path)
    index, students = folder / "grades" / FOLDER / INDEX, {code: student for student, (code, _) in samples[2].items()}
    pages = json.loads(index.read_text())
    for page in pages:
        for box in page.get("boxes", ()):
            box.update(changes(students[page["sheet"]], box["name"]) if "." in box["name"] else {})
    index.write_text(json.dumps(pages))
    return folder


def at_box(page, name=None):
    """Wait until the cursor is on a box whose crop has loaded."""
    card = page.locator(".card.current")
    expect(card.locator("code")).to_have_text(name) if name else expect(card).to_be_visible()
    card.locator("img").evaluate("image => image.decode()")
    return card


def saved(page):
    expect(page.locator("#saving")).to_have_text("All saved")


def readings(folder, code):
    own = load_decisions(folder / "grades").readings.get(code, {})
    return {name: "unreadable" if each[-1].is_unreadable else each[-1].text for name, each in own.items()}


def test_boxes_are_confirmed_corrected_and_undone_while_the_desk_cannot_be_reached(samples, tmp_path, sit_down, audit):
    folder = misread(samples, tmp_path, lambda student, _: {"doubt": "Faint."} if student == "s101" else {})
    page, (code, written) = sit_down(folder, "boxes"), samples[2]["s101"]
    at_box(page, "q1.exp1")
    page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
    page.route("**/save", lambda route: route.abort())
    page.keyboard.press("Enter")
    page.keyboard.type("-1.25\n u")
    page.keyboard.type("0..5\n")
    expect(page.locator("#news")).to_contain_text("not a number")
    page.keyboard.type("0.5\nz")
    expect(at_box(page, "q1.p1").locator("input")).to_have_value(written["q1.p1"])
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    at_box(page, "q1.p2")
    expect(page.locator("#saving")).to_have_text("7 not saved")
    assert readings(folder, code) == {}
    page.unroute("**/save")
    saved(page)
    expected = {
        "q1.exp1": "7.1717",
        "q1.exp2": "-1.25",
        "q1.exp3": "",
        "q1.sum": "unreadable",
        "q1.p1": written["q1.p1"],
    }
    assert readings(folder, code) == expected

    page.get_by_label("Reading of q2.choice").first.click()
    page.keyboard.type("ab")
    page.keyboard.press("p")
    expect(page.locator("#viewer rect")).to_be_in_viewport()
    at_box(page, "q2.choice")
    page.keyboard.press("Enter")
    saved(page)
    assert set(readings(folder, code)["q2.choice"].split(", ")) == set(written["q2.choice"].split(", ")) ^ {"A", "B"}
    page.reload()
    at_box(page)
    page.keyboard.press("Control+z")
    expect(page.locator("#news")).to_contain_text("Undone: q2.choice")
    assert readings(folder, code) == expected
    assert audit(page) == []


def test_a_space_in_what_is_typed_decides_no_box(samples, tmp_path, sit_down):
    folder = misread(samples, tmp_path, lambda student, _: {"doubt": "Faint."} if student == "s101" else {})
    page, (code, written) = sit_down(folder, "boxes"), samples[2]["s101"]
    at_box(page, "q1.exp1")
    page.keyboard.type(f"{written['q1.exp1']} or 18\n")
    expect(page.locator("#news")).to_contain_text("not a number")
    at_box(page, "q1.exp1")
    page.keyboard.press("Escape")
    page.keyboard.press("Space")
    at_box(page, "q1.exp2")
    saved(page)
    assert readings(folder, code) == {"q1.exp1": ""}


def test_boxes_that_a_correction_settles_leave_the_queue_and_nothing_moves(samples, tmp_path, sit_down):
    spoilt = {"q1.exp1": "1.5000", "q1.exp2": "2.5000", "q1.exp3": "4.0000"}
    changes = {("s404", name): {"text": text} for name, text in spoilt.items()}
    folder = misread(samples, tmp_path, lambda *box: changes.get(box, {}))
    assert Marker(folder).score("s101", "", "5") == ""
    page, written = sit_down(folder, "boxes"), samples[2]["s404"][1]
    at_box(page, "q1.exp1")
    places = "[...document.querySelectorAll('.card img')].map(crop => [crop.src, crop.x, crop.y])"
    before = page.evaluate(places)
    page.route("**/save", lambda route: route.abort())
    for name in spoilt:
        at_box(page, name)
        page.keyboard.type(f"{written[name]}\n")
    next_name = at_box(page).locator("code").inner_text()
    page.unroute("**/save")
    expect(page.get_by_text("No longer needs you").first).to_be_visible()
    assert page.evaluate(places)[: len(before)] == before
    # The box under the cursor stays there, although it is settled too: the next key is meant for it.
    at_box(page, next_name)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No box needs a person now")).to_be_visible()


@pytest.mark.slow
def test_two_markers_finish_the_queue_between_them(samples, tmp_path, sit_down):
    folder = misread(samples, tmp_path, lambda *_: {"doubt": "Faint."})
    pages = [sit_down(folder, "attention") for _ in range(2)]
    for page in pages:
        page.set_viewport_size({"width": 800, "height": 500})
        page.get_by_role("button", name="Boxes").click()
        at_box(page)
    total = Marker(folder).ask("start")["left"]["boxes"]
    while pages:
        for page in list(pages):
            page.locator(".card.current, .ending button").first.wait_for()
            if page.locator(".card.current").count():
                at_box(page)
                page.keyboard.press("Enter")
            else:
                saved(page)
                pages.remove(page)
    entries = [json.loads(line) for line in (folder / "grades" / "decisions.jsonl").read_text().splitlines()]
    assert len(entries) == total > 30 and Marker(folder).ask("start")["left"]["boxes"] == 0
    assert len({entry["by"] for entry in entries}) == 2


def test_a_box_that_another_marker_got_to_first_comes_up_again_with_their_reading(samples, tmp_path, sit_down):
    folder, code = copy_of(samples[0] / "paper", tmp_path), samples[2]["s101"][0]
    page = sit_down(folder, "boxes")
    at_box(page, "q1.exp1")
    Marker(folder, "bo").do("read", paper=code, name="q1.exp1", text="7.1711")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("(bo) decided this while you looked at it: q1.exp1 is 7.1711")
    expect(at_box(page, "q1.exp1").locator("input")).to_have_value("7.1711")
    assert readings(folder, code) == {"q1.exp1": "7.1711"}
    page.keyboard.type("7.1717\n")
    saved(page)
    assert readings(folder, code) == {"q1.exp1": "7.1717"}


@pytest.mark.slow
def test_pages_in_doubt_are_settled(samples, tmp_path, sit_down, audit):
    folder = copy_of(samples[0] / "paper", tmp_path)
    page, (code, written) = sit_down(folder, "attention"), samples[2]["s303"]
    expect(page.get_by_role("heading", name="Whose paper?")).to_be_visible()
    assert audit(page) == []
    page.set_viewport_size({"width": 1400, "height": 850})
    page.get_by_label("It is the paper of").fill("lindq")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="of Cy Müller").click()
    page.locator("figure", has_text="-3.png").get_by_role("button", name="This one counts").click()
    expect(page.locator("#news")).to_contain_text("Graded")
    page.get_by_role("button", name="Boxes").click()
    page.get_by_role("button", name="Read it from the whole page").click()
    expect(page.locator("#viewer image")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_contain_text("Type the answer")
    page.keyboard.type(written["q2.choice"].lower().replace(", ", "") + "\n")
    saved(page)
    assert readings(folder, code) == {"q2.choice": written["q2.choice"]}
    page.get_by_role("button", name="Written answers").click()
    expect(page.get_by_label("Question")).to_contain_text("4 of 4 left")
    expect(page.locator(".answer img")).to_be_visible()


def test_a_page_whose_blanks_are_in_doubt_is_seen_once_and_then_typed(samples, tmp_path, sit_down):
    blank = {"text": "", "doubt": ""}
    folder = misread(samples, tmp_path, lambda student, name: blank if (student, name) == ("s404", "q1.loss") else {})
    index, code = folder / "grades" / FOLDER / INDEX, samples[2]["s404"][0]
    pages = json.loads(index.read_text())
    for each in pages:
        if any(box["name"] == "q1.loss" and not box["text"] for box in each.get("boxes", ())):
            each["doubt_of_blanks"] = FADED
    index.write_text(json.dumps(pages))
    page = sit_down(folder, "attention")
    page.get_by_role("button", name="Really blank?").click()
    expect(page.locator(".detail")).to_contain_text("scan it again in grey")
    page.get_by_role("button", name="There are answers").click()
    expect(page.get_by_role("button", name="Really blank?")).to_have_count(0)
    assert "only on the paper" in Marker(folder).boxes(browses=True)[code, "q1.loss"]["doubt"]


def test_awarded_marks_follow_a_change_of_points(tmp_path, sit_down):
    key = release_of(tmp_path, "", [("softmax/cross-entropy", 6)], {"s101": "Ana"})
    other = sample_key("softmax/cross-entropy")
    work = simulated_answers(other, other.records, 0)[0].replace(other.records[0].code, key.records[0].code)
    (tmp_path / "s101.txt").write_text(work)
    (review,) = grade(tmp_path / "release", tmp_path / "s101.txt", tmp_path / "grades").reviews
    page = sit_down(tmp_path, "attention")
    page.get_by_role("button", name="Award the marks").click()
    expect(page.get_by_text("Nothing needs attention.")).to_be_visible()
    expect(page.get_by_role("button", name="Grade again")).to_be_visible()
    assert grades_in(tmp_path, again=False)["s101"] == review.if_paid
    release_of(tmp_path, "", [("softmax/cross-entropy", 12)], {"s101": "Ana"})
    assert grades_in(tmp_path)["s101"] == pytest.approx(2 * review.if_paid, abs=2e-4)


def test_written_answers_are_marked_by_number_keys(samples, tmp_path, sit_down, audit):
    folder = copy_of(samples[0] / "typed", tmp_path)
    page, answer = sit_down(folder), ".answer p"
    first = page.locator(answer).inner_text()
    assert not any(name in page.locator("body").inner_text() for name in ("s101", "s202", "Okafor", "Lindqvist"))
    page.keyboard.type("12\n")
    expect(page.locator(answer)).not_to_have_text(first)
    page.keyboard.press("z")
    expect(page.locator(answer)).to_have_text(first)
    for _ in range(2):
        text = page.locator(answer).inner_text()
        page.keyboard.type("13cToo zealous, 1 idea\n" if MARKUP in text else "12\n")
        expect(page.locator(".answer")).not_to_contain_text(text)
    expect(page.get_by_text("Every answer to this question is marked")).to_be_visible()
    page.keyboard.press("e")
    page.get_by_label("Points, such as").first.fill("2,5")
    assert audit(page) == []
    page.get_by_role("button", name="Save the rubric").click()
    expect(page.locator(".item").first).to_contain_text("+2.5")
    page.get_by_role("button", name="Update the grades").click()
    expect(page.locator("#news")).to_contain_text("Graded 2 of 5")
    grades = grades_in(folder, again=False)
    assert (grades["s101"], grades["s202"]) == (9.5, 7.5)
    assert "Too zealous, 1 idea" in (folder / "grades" / "feedback" / "s202.html").read_text()


@pytest.mark.slow
def test_held_files_are_settled_and_scores_set(samples, tmp_path, sit_down, audit):
    folder, right = copy_of(samples[0] / "typed", tmp_path), samples[1]
    page = sit_down(folder, "attention")
    page.get_by_label("It is the work of").fill("s505")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Grade these answers").click()
    expect(page.get_by_text("Say which value of q1.exp1 counts")).to_be_visible()
    assert audit(page) == []
    page.set_viewport_size({"width": 1400, "height": 850})
    page.get_by_role("button", name="File 2 counts").click()
    page.get_by_role("button", name="Grade these answers").click()
    expect(page.get_by_role("heading", level=2)).to_contain_text(MARKUP)
    expect(page.get_by_alt_text("Page 1")).to_be_visible()
    page.get_by_label("q1.exp1", exact=True).click()
    page.keyboard.type("".join(f"{text}\n" for name, text in right["s404"].items() if name != "q2.text"))
    page.get_by_role("button", name="Grade these answers").click()
    expect(page.locator("#news")).to_contain_text("Graded 3 of 5")

    page.get_by_role("button", name="Scores").click()
    page.get_by_label("Find a student").fill("muller")
    page.keyboard.press("Enter")
    for score, shown in (("11", "is worth 10"), ("+1", "s303 gets +1")):
        page.get_by_label("Score", exact=True).fill(score)
        page.get_by_label("Reason").fill("Asked a good question")
        page.keyboard.press("Enter")
        expect(page.get_by_text(shown)).to_be_visible()
    assert audit(page) == []
    assert [grades_in(folder)[student] for student in ("s303", "s404", "s505")] == [7, 6, 6]
