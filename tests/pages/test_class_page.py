import csv
import hashlib
import json
import re
from html import escape

import pytest
from helpers import STANDARD_TOML, as_problem, box, sample_key
from playwright.sync_api import expect

from annexam.course.assignment import Assignment, Heading, Question
from annexam.course.bank import list_problems
from annexam.course.key import Key, Record
from annexam.course.key_file import read_key
from annexam.course.student import Student
from annexam.documents.class_page import class_page
from annexam.documents.render import Renderer
from annexam.workflows.generate import generate
from annexam.workflows.grade import grade
from annexam.workflows.simulated_class import simulated_answers

BANK = [entry["id"] for entry in list_problems()]


def page_of(key):
    return class_page(map(key.sheet, key.records))


def look_up(page, identifier):
    page.get_by_label("Your student id or email").fill(identifier)
    page.get_by_label("Your student id or email").press("Enter")


@pytest.fixture(scope="module")
def whole_bank():
    return sample_key(BANK, 2)


def test_holds_nothing_of_any_student_in_the_clear():
    students = [Student(f"id-{n}x", f"Okafor {n}", f"ada{n}@example.edu", {"login": f"login-{n}x"}) for n in range(9)]
    key = sample_key(students=students)
    page = page_of(key).decode()
    private = [key.secret, "Okafor", "example.edu", "id-1x", "login-1x", *(record.code for record in key.records)]
    assert [text for text in private if text in page] == []
    # Outside the sealed entries, it is the same page for a class that has other numbers.
    without_entries = re.compile('id="class">.*')
    assert without_entries.sub("", page) == without_entries.sub("", page_of(sample_key()).decode())


def test_is_the_same_on_every_run_and_keeps_its_entries_as_the_class_grows():
    def entries(students):
        return json.loads(re.search(b'id="class">(.*)</script>', page_of(sample_key(students=students)))[1])["entries"]

    assert page_of(sample_key()) == page_of(sample_key())
    assert entries(3).items() < entries(5).items()
    assert list(entries(5)) == sorted(entries(5))


def test_the_whole_bank_for_a_thousand_students_is_under_five_megabytes(whole_bank):
    students = (Student(f"s{n}", "", f"s{n}@example.edu", {"canvas": str(n), "login": f"u{n}"}) for n in range(1000))
    records = (Record(s, f"{n:08}", whole_bank.records[n % 2].variants) for n, s in enumerate(students))
    assert len(class_page(map(whole_bank.sheet, records))) < 5_000_000


@pytest.mark.browser
def test_from_the_class_page_to_full_marks(visit, tmp_path):
    (tmp_path / "homework.toml").write_text(STANDARD_TOML)
    (tmp_path / "roster.csv").write_text("id,name,email\ns1,Ada,ada@example.edu\ns2,Bo,bo@example.edu\n")
    generate(tmp_path / "homework.toml", tmp_path / "roster.csv", tmp_path / "release", ["json"])
    key = read_key(tmp_path / "release")
    answers = dict(line.split(" = ") for line in simulated_answers(key, key.records, erring=0)[1].splitlines()[1:])

    page = visit(tmp_path / "release" / "class.html")
    look_up(page, "s2")
    box(page, next(iter(answers))).focus()
    for value in answers.values():
        page.keyboard.insert_text(value)
        page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("#progress")).to_have_text(f"{len(answers)} of {len(answers)} answered.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers.txt").click()
    download.value.save_as(tmp_path / "inbox" / download.value.suggested_filename)

    grade(tmp_path / "release", tmp_path / "inbox", tmp_path / "grades", "none")
    rows = csv.DictReader((tmp_path / "grades" / "grades.csv").read_text("utf-8-sig").splitlines())
    assert [(row["id"], row["score"], row["status"]) for row in rows] == [("s1", "", "missing"), ("s2", "20", "graded")]


@pytest.mark.browser
def test_shows_what_the_students_own_sheet_shows_for_every_bank_entry(visit, whole_bank):
    page = visit(page_of(whole_bank))
    look_up(page, "s002")
    own = visit(Renderer("html").sheet(whole_bank.sheet(whole_bank.records[1]))["sheet.html"])
    markup = "sections => sections.map((section) => section.outerHTML)"
    shown = page.locator("section.problem").evaluate_all(markup)
    assert len(shown) == len(BANK)
    assert shown == own.locator("section.problem").evaluate_all(markup)


@pytest.mark.browser
def test_each_student_gets_their_own_problem_of_a_pool(visit):
    pool = [as_problem(use) for use in ("gate/truth-table", "softmax/cross-entropy", "som/winner")]
    questions = [Question("a", 5, pool, [{}] * 3), Question("b", 5, pool[::-1], [{}] * 3)]
    key = Key(Assignment(Heading(), questions), "a secret for the tests")
    key.enrol([Student(f"s{n}") for n in range(6)])
    assert len({record.variants[0].problem for record in key.records}) > 1
    page = visit(page_of(key))
    for record in list({record.variants[0].problem: record for record in key.records}.values()):
        look_up(page, record.student.id)
        own = visit(Renderer("html").sheet(key.sheet(record))["sheet.html"])
        assert page.locator(".problem").all_text_contents() == own.locator(".problem").all_text_contents()
        page.get_by_role("button", name="This is not me").click()


@pytest.mark.browser
def test_finds_a_student_as_the_grader_would(visit):
    students = [
        Student("007", "", "Ada@Example.edu", {"login": "shared", "canvas": "7"}),
        Student("7", "", "bo@example.edu", {"login": "shared", "canvas": "4021"}),
        Student("ÉΣ-İ<b>", "", "", {"login": "ÉΣ-İ<b>", "other": "x" * 200}),
    ]
    key = sample_key("gate/truth-table", students)
    page = visit(page_of(key))
    found = {"007": 0, " ada@EXAMPLE.edu ": 0, "００７": 0, "7": 1, "4021": 1, "E\u0301Σ-İ<B>": 2, "x" * 200: 2}
    for typed, position in found.items():
        look_up(page, typed)
        expect(page.locator("#sheet-code")).to_have_text(key.records[position].code)
        expect(page.locator("#check-id b")).to_have_text(typed.strip())
        page.get_by_role("button", name="This is not me").click()
    for typed in ("shared", "07", "<i>nobody</i>"):
        look_up(page, typed)
        expect(page.get_by_role("alert")).to_contain_text(f"There is no sheet for “{typed}”")


@pytest.mark.browser
def test_two_students_at_one_browser_keep_their_work_apart(visit):
    page = visit(page_of(sample_key()))
    for student, before, typed in (("s001", "", "0.1"), ("s002", "", "0.2"), ("s001@example.edu", "0.1", "")):
        look_up(page, student)
        expect(box(page, "q2.y")).to_have_value(before)
        box(page, "q2.y").fill(typed)
        page.get_by_role("button", name="This is not me").click()


@pytest.mark.browser
def test_the_pages_hash_is_shake256(visit):
    page = visit(page_of(sample_key("gate/truth-table", 1)))
    for length in (0, 1, 135, 136, 137, 400):
        message = bytes(n * 7 % 256 for n in range(length))
        digest = page.evaluate("(bytes) => [...shake256(Uint8Array.from(bytes), 300)]", list(message))
        assert bytes(digest) == hashlib.shake_256(message).digest(300)


def framed(key, sandbox):
    inner = escape(page_of(key).decode())
    frame = f'<iframe sandbox="{sandbox}" width="900" height="600" srcdoc="{inner}"></iframe>'
    return f'<meta charset="utf-8"><textarea></textarea>{frame}'.encode()


@pytest.mark.browser
def test_in_a_sandboxed_frame_it_warns_that_nothing_is_kept_and_still_copies(visit):
    key = sample_key()
    page = visit(framed(key, "allow-scripts"), expected="Download is disallowed")
    frame = page.frame_locator("iframe")
    look_up(frame, "s003")
    expect(frame.locator(".not-kept").first).to_be_visible()
    box(frame, "q2.y").fill("-0.25")
    frame.get_by_role("button", name="This is not me").click()
    expect(box(frame, "q2.y")).to_have_value("-0.25")

    frame.get_by_role("button", name="Save answers.txt").click()
    expect(frame.get_by_label("Your answer file", exact=True)).to_be_visible()
    frame.get_by_role("button", name="Copy the answers").click()
    page.locator("textarea").focus()
    page.keyboard.press("ControlOrMeta+V")
    assert {f"sheet = {key.records[2].code}", "q2.y = -0.25"} < set(page.locator("textarea").input_value().split("\n"))


@pytest.mark.browser
def test_without_scripts_it_says_what_to_do(visit):
    expect(visit(page_of(sample_key()), java_script_enabled=False).locator("#needs-scripts")).to_be_visible()
