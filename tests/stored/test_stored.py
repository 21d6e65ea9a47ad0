"""What a released version stored opens in this one. The files beside this test must never be edited or made again."""

import json
import shutil
from pathlib import Path

import pytest

import annexam
from annexam.course.key_file import read_key

pytestmark = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name
)


def test_every_step_has_the_value_that_it_had(stored):
    key = read_key(stored)
    (solution,) = key.solutions(key.records)
    then = json.loads((stored / "values.json").read_text())
    for part, values in zip(solution.sheet.parts, solution.values, strict=True):
        old = then[part.question.id]
        assert {name: values[name] for name in old} == pytest.approx(old, abs=1e-7), part.problem.source


def test_the_answers_still_earn_full_marks(stored, tmp_path):
    results = annexam.grade(stored, stored / "answers.txt", tmp_path, "none")
    assert results.grades[0].score == results.assignment.max_score


def test_a_late_student_can_still_be_added(stored, tmp_path):
    release = shutil.copytree(stored, tmp_path / "release")
    (tmp_path / "roster.csv").write_text("id\ns001\nlate\n")
    annexam.generate(release / "assignment.toml", tmp_path / "roster.csv", release, [])
    old, late = read_key(release).records
    assert (old, late.student.id) == (*read_key(stored).records, "late")
