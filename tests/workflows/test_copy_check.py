import numpy as np
import pytest
from helpers import STANDARD, sample_key

from annexam.marking import copies
from annexam.readers.answers import AnswerNames, read_answers
from annexam.workflows.copy_check import Handed, find_copies
from annexam.workflows.mark_class import MarkedClass
from annexam.workflows.simulated_class import simulated_answers


def flagged(key, texts):
    names = AnswerNames.of(key.assignment)
    marked = MarkedClass(key, key.records, [read_answers(text.encode(), names) for text in texts])
    handed = {
        (part.cohort.number, part.cohort.choice): Handed(
            np.array(part.cohort.members), part.answers.values, part.marks.verdict
        )
        for part in marked.cohorts
    }
    return {flag.student.id: flag.source.id for flag in find_copies(key, handed)}


def test_among_ten_thousand_the_copiers_are_found_and_no_honest_student(monkeypatch):
    key = sample_key(STANDARD, 10_000)
    texts = simulated_answers(key, key.records, erring=0.6)
    right = simulated_answers(key, key.records, erring=0)
    texts[100:120] = right[200:220]
    looked_at, real = [], copies._Index.candidates
    monkeypatch.setattr(copies._Index, "candidates", lambda *args: looked_at.append(real(*args)) or looked_at[-1])
    assert flagged(key, texts) == {f"s{n + 1}": f"s{n + 101}" for n in range(100, 120)}
    assert sum(len(columns) for columns, _ in looked_at) < 20 * 10_000


@pytest.mark.parametrize(
    "use", ["gate/truth-table", "softmax/cross-entropy", "perceptron/one-epoch", "perceptron/hebb"]
)
def test_a_small_problem_flags_nobody_by_chance(use):
    key = sample_key(use, 2000)
    assert flagged(key, simulated_answers(key, key.records, erring=1)) == {}


def test_in_a_small_class_one_copied_problem_is_enough_even_with_its_mistakes():
    key = sample_key(STANDARD, 40)
    texts = simulated_answers(key, key.records, erring=0.3)
    theirs = [line for line in simulated_answers(key, key.records, erring=0)[7].splitlines() if line.startswith("q2")]
    spoiled = [line if "_new" not in line else line + "9e1" for line in theirs]
    texts[3] = "\n".join([*(line for line in texts[3].splitlines() if not line.startswith("q2")), *spoiled])
    assert flagged(key, texts) == {"s004": "s008"}
