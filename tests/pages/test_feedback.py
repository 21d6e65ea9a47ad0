import html
import re
import subprocess

import msgspec
import pytest
from helpers import COURSE, sample_key
from msgspec.structs import replace

from annexam.calculation.model import Mistake
from annexam.course.bank import list_problems
from annexam.documents.explanations import Explainer
from annexam.documents.feedback import FeedbackRenderer
from annexam.documents.render import Renderer
from annexam.readers.overrides import Override
from annexam.workflows.simulated_class import simulated_answers

# The sign of the first net input is wrong, the next step follows from it, and y_in is a slip of its own.
WORK = "q1.z_in1 = -0.2\nq1.z1 = 0.4502\nq1.z_in2 = 0.9\nq1.z2 = 0.71\nq1.y_in = 0.7777\nq1.y = oh\nq1.nope = 3\n"


def text_of(document):
    body = document.decode().partition("<body>")[2]
    return re.sub(r"\s+", " ", html.unescape(re.sub("<[^>]*>", "", body)))


def plain(paper, reveal=True):
    return Explainer(Renderer("txt"), reveal).part_text(paper.parts[0], paper.solution.values[0])


@pytest.fixture
def paper(papers_of):
    return papers_of(sample_key(COURSE, 1), [WORK])[0]


def test_gives_the_score_each_verdict_and_the_first_fault(paper):
    text = text_of(FeedbackRenderer("html", None, True).feedback(paper))
    assert f"{paper.score:.2f} out of 10" in text
    assert "The work first goes wrong at zin,1." in text
    for said in (
        "Your answers: 1 correct, 1 following rightly from earlier ones, 1 with too few decimals, 2 wrong, 13 blank,",
        "-0.2 q1.z_in1 Wrong",
        "0.4502 q1.z1 Follows from your earlier answers",
        "0.9 q1.z_in2 Correct",
        "0.71 q1.z2 Too few decimals",
        "oh q1.y Unreadable",
        "q1.loss Blank",
        "This is not a number.",
        "is not the name of an answer",
        "Right answer: 0.5498",
    ):
        assert said in text
    assert "0.5227" in text.partition("Worked solution, with")[2]


def test_redoes_a_wrong_step_with_the_students_own_numbers(paper):
    own = -0.2 + 0.4 * 0.4502 + 0.1 * 0.71
    assert f"= −0.2 + 0.4 × 0.4502 + 0.1 × 0.71 = {own:.4f}\nThe right answer is 0.0910." in plain(paper)


def test_names_a_mistake_once_and_only_suggests_a_suspect(paper):
    answers = paper.parts[0].answers
    answers[0].mistake = answers[4].mistake = Mistake("m", "Mind $x_1$.")
    assert plain(paper).count("Mind x₁.") == 2  # in the summary, and at the first of the two
    assert "The same mistake as at z_(in, 1)." in plain(paper)
    answers[4].mistake, answers[4].suspects = None, (Mistake("a", "One."), Mistake("b", "Two."))
    assert "The cause may be this: One.\nOr it may be this: Two." in plain(paper)


def test_a_failed_design_is_shown_failing_and_gets_no_right_answer(papers_of):
    key = sample_key("gate-design/nand", 1)
    (paper,) = papers_of(key, ["\n".join(f"{name} = 7" for name in key.assignment.answer_names())])
    assert re.match(r"Row \d fails\. With .* your weights give a net input of -?\d", plain(paper))
    assert "right answer" not in plain(paper)


def test_a_step_that_the_students_numbers_leave_undefined_is_not_redone(papers_of):
    key = sample_key({"kind": "softmax", "loss": "cross-entropy", "given": {"z": [1, 2], "t": [1, 0]}}, 3)
    texts = [f"q1.p1 = {p}\nq1.loss = 9.1234" for p in ("0.5000", "-0.5000", "1e90")]
    notes = [plain(paper).partition("q1.loss")[2].partition("\n\n")[0] for paper in papers_of(key, texts)]
    assert ["With your numbers" in note for note in notes] == [True, False, False]


@pytest.mark.parametrize("format", ["html", "md"])
def test_overrides_come_with_their_reasons(papers_of, format):
    reasons = {"": "Late by a day", "q1": "Seen on paper", "q1.z_in2": "Lucky guess"}
    overrides = {target: Override("s001", target, 0.25, reason, 1) for target, reason in reasons.items()}
    (paper,) = papers_of(sample_key(COURSE, 1), [WORK], {"s001": overrides})
    document = FeedbackRenderer(format, None, False).feedback(paper).decode()
    assert all(f"Your instructor set this score: {reason}" in document for reason in reasons.values())


@pytest.mark.parametrize("format", ["html", "md", "pdf"])
def test_held_back_feedback_does_not_depend_on_any_right_value(paper, format):
    paper.parts[0].answers[0].mistake = Mistake("m", "It should be $[[z_in1]]$, from [[x1]].")
    part, key = paper.parts[0], paper.solution.values[0]
    other = {name: value if name in part.part.givens else value + 11 for name, value in key.items()}
    answers = [msgspec.structs.replace(answer, redone=11.5) for answer in part.answers]
    changed = replace(
        paper, solution=replace(paper.solution, values=[other]), parts=[replace(part, carried=other, answers=answers)]
    )
    held, shown = FeedbackRenderer(format, None, False), FeedbackRenderer(format, None, True)
    assert held.feedback(paper) == held.feedback(changed)
    assert shown.feedback(paper) != shown.feedback(changed)
    assert plain(paper, reveal=False) == plain(changed, reveal=False)
    assert "It should be …, from 0." in plain(paper, reveal=False)


@pytest.mark.parametrize("entry", [entry["id"] for entry in list_problems()])
def test_every_bank_entry_takes_mistakes_and_nonsense(papers_of, entry):
    key = sample_key(entry, 8)
    nonsense = [("1e999", "-1e999", "7"), ("-3", "0", "1e-300"), ("1", "?", "", "2.5")]
    names = key.assignment.answer_names()
    texts = ["\n".join(f"{name} = {typed[n % len(typed)]}" for n, name in enumerate(names)) for typed in nonsense]
    renderer = FeedbackRenderer("html", None, True)
    for paper in papers_of(key, texts + simulated_answers(key, key.records[3:], erring=1)):
        document = renderer.feedback(paper)
        assert document.count(b'class="verdict"') == len(names)
        assert not re.search(r"\d{25}|\bnan\b|\binf\b|[\x01-\x04]|\[\[\w+\]\]", text_of(document))


@pytest.mark.tex
def test_what_a_student_types_stays_text_in_a_pdf(papers_of):
    typed = '*a* $x$ ]") \\u{41} <b> // @ref'
    (paper,) = papers_of(sample_key(COURSE, 1), [f"{WORK}q1.loss = {typed}\n#panic() = 1"])
    pdf = FeedbackRenderer("pdf", None, True).feedback(paper)
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert typed in text
    assert "The work first goes wrong" in text
    assert "0.5227" in text


def test_what_a_student_types_stays_text_in_markdown(papers_of):
    (paper,) = papers_of(sample_key(COURSE, 1), ["q1.y = <img src> [a](b) *c*"])
    assert rb"\<img src\> \[a\](b) \*c\*" in FeedbackRenderer("md", None, False).feedback(paper)
