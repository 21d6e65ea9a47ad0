import csv
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import annexam
from annexam.course.keys.key_file import read_key
from annexam.workflows import workers
from annexam.workflows.grading import grade as workflow
from annexam.workflows.simulation.simulated_class import simulated_answers

GRADE = "grade release in --out out"


@pytest.fixture(autouse=True)
def release(course):
    annexam.generate("hw.toml", "roster.csv", "release", ["json"])
    Path("in").mkdir()


def answers(student, changes=None):
    """The blank answer file, filled in from the JSON solution."""
    problems = json.loads(Path(f"release/private/solutions/{student}.json").read_text())["problems"]
    values = {f"{p['id']}.{step['name']}": f"{step['value']:.4f}" for p in problems for step in p["steps"]}
    values.update(changes or {})
    lines = Path(f"release/students/{student}/answers.txt").read_text().splitlines()
    return "\n".join(f"{line} {values.get(line.split(' ')[0], '')}" for line in lines)


def hand_in(student, changes=None):
    Path(f"in/{student}.txt").write_text(answers(student, changes))


def table(name="out/grades.csv"):
    return list(csv.DictReader(Path(name).read_text(encoding="utf-8").splitlines()))


def scores():
    return {row["id"]: row["score"] or row["status"] for row in table()}


def worth(name):
    question_id, step = name.split(".")
    (question,) = (each for each in read_key(Path("release")).assignment.questions if each.id == question_id)
    return question.step_points(question.pool[0])[step]


def results():
    return {line["student"]: line for line in map(json.loads, Path("out/results.jsonl").read_text().splitlines())}


def test_grades_results_and_statuses(run):
    hand_in("s1")
    Path("in/s2.pdf").write_bytes(b"%PDF-1.7\n\x00")
    Path("in/stray.txt").write_text("q1.net_1 = 1")
    summary = run(GRADE).stdout
    assert scores() == {"s1": "20", "s2": "needs-attention", "s3": "missing"}
    assert {row["max_score"] for row in table()} == {"20"}
    assert list(results()) == ["s1"]
    first = results()["s1"]["answers"][0]
    assert (first["name"], first["verdict"], first["mistake"]) == ("q1.net_1", "correct", None)
    assert first["score"] == worth("q1.net_1")
    assert all(word in summary for word in ("s2.pdf", "PDF", "stray.txt", "Missing (1): s3"))
    assert len(table("out/inputs.csv")) == 3
    assert [path.name for path in Path("out/feedback").iterdir()] == ["s1.html"]


def test_each_bad_answer_costs_only_itself(run):
    hand_in("s1", {"q3.grad1": "__import__('os')", "q3.grad2": "", "q3.grad3": "1e999999", "q1.y_1": "0\nq1.y_1 = 1"})
    run(GRADE)
    lost = {a["name"]: a["verdict"] for a in results()["s1"]["answers"] if a["verdict"] != "correct"}
    assert lost == {"q3.grad1": "unreadable", "q3.grad2": "blank", "q3.grad3": "wrong", "q1.y_1": "unreadable"}
    assert results()["s1"]["score"] == pytest.approx(20 - sum(map(worth, lost)), abs=1e-4)


def test_new_points_and_tolerances_apply_on_the_next_grading_and_changes_are_told(run):
    right = json.loads(Path("release/private/solutions/s1.json").read_text())["problems"][2]["steps"][-1]["value"]
    hand_in("s1", {"q3.grad3": f"{right + 0.004:.4f}"})
    hand_in("s2")
    run(GRADE)
    assert "Changed" not in run(GRADE).stdout
    text = Path("hw.toml").read_text()
    Path("hw.toml").write_text(text.replace("points = 6", "points = 6\nstep_tolerance.grad3 = { absolute = 0.005 }"))
    annexam.generate("hw.toml", "roster.csv", "release", ["json"])
    assert f"Changed since the last grading (1):\n  s1: {20 - worth('q3.grad3'):g} -> 20" in run(GRADE).stdout
    Path("hw.toml").write_text(text.replace("points = 4", "points = 8"))
    annexam.generate("hw.toml", "roster.csv", "release", ["json"])
    run(GRADE)
    assert scores()["s2"] == "24"


def test_overrides_survive_regrading(run):
    hand_in("s1", {"q1.y_1": "7"})
    hand_in("s2")
    Path("out").mkdir()
    rows = "student,target,score,reason\nS1,Q1.y_1,0.125,Half\nbo@example.edu,q2,3,Late\ns3,,12.5,On paper\n"
    Path("out/overrides.csv").write_text(rows)
    for _ in range(2):
        run(GRADE)
        assert scores() == {"s1": f"{20.125 - worth('q1.y_1'):g}", "s2": "13", "s3": "12.5"}
    assert "On paper" in Path("out/feedback/s3.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("row", "cause"), [("s9,,1", "not in the release"), ("s1,q7,1", "not on"), ("s1,q1,5", "worth 4")]
)
def test_a_bad_override_stops_the_run(run, row, cause):
    Path("mine.csv").write_text(f"student,target,score\n{row}\n")
    message = run(f"{GRADE} --overrides mine.csv", status=1).stderr
    assert "mine.csv, line 2" in message
    assert cause in message


def test_part_of_an_override_does_not_make_a_missing_student_a_zero(run):
    Path("mine.csv").write_text("student,target,score\ns3,q1,4\n")
    assert "s3 has no work" in run(f"{GRADE} --overrides mine.csv").stderr
    assert scores()["s3"] == "missing"


def test_from_a_canvas_download_to_its_uploads(run):
    header = "Student,ID,SIS User ID,SIS Login ID,Section,Homework 1 (77)\n    Points Possible,,,,,20.00\n"
    Path("canvas.csv").write_text(header + '"A, Ada",401,s1,ada,A,\n"B, Bo",402,s2,bo,A,\n')
    with zipfile.ZipFile("submissions.zip", "w") as archive:
        archive.writestr("aada_401_9001_answers.txt", answers("s1"))
    run("grade release submissions.zip --out out --gradebook canvas.csv")
    (upload,) = Path("out/upload").glob("*.csv")
    assert [(row["ID"], float(row["Homework 1 (77)"])) for row in table(upload) if row["ID"]] == [("401", 20)]
    assert zipfile.ZipFile("out/upload/feedback.zip").namelist() == ["aada_401_9001_feedback.txt"]


def test_the_blank_table_can_be_filled_in_and_graded(run):
    rows = table("release/private/answer-table.csv")
    typed = dict(line.replace(" ", "").split("=") for line in answers("s2").splitlines() if line.startswith("q"))
    rows[1].update(typed)
    with Path("typed.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    run("grade release typed.csv --out out")
    assert scores() == {"s1": "missing", "s2": "20", "s3": "missing"}


def test_grading_again_gives_the_same_bytes_even_into_the_inbox(run):
    hand_in("s1", {"q2.y": "0.123"})
    outputs = []
    for _ in range(2):
        run("grade release in --out in")
        outputs.append({path: path.read_bytes() for path in Path("in").rglob("*.*") if path.name != "inputs.csv"})
    assert outputs[0] == outputs[1]


def test_feedback_for_a_grade_that_no_longer_holds_is_removed_and_nothing_else(run):
    hand_in("s1")
    run(GRADE)
    Path("out/feedback/notes.html").write_text("mine")
    Path("in/s1.txt").unlink()
    run(GRADE)
    assert [path.name for path in Path("out/feedback").iterdir()] == ["notes.html"]


def test_an_interruption_leaves_the_earlier_grades_whole(run, monkeypatch):
    hand_in("s1")
    run(GRADE)
    before = {name: Path("out", name).read_bytes() for name in ("grades.csv", "results.jsonl")}
    hand_in("s2")

    def interrupted(*args):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(workflow.BatchGrader, "__call__", interrupted)
        run(GRADE, status=1)
    assert {name: Path("out", name).read_bytes() for name in before} == before
    assert "s2: missing -> 20" in run(GRADE).stdout


@pytest.mark.parametrize(
    ("damage", "words"),
    [(lambda text: text[:200], "damaged"), (lambda text: text.replace('"format":', '"format":9', 1), "newer annexam")],
)
def test_an_unusable_key_is_explained(run, damage, words):
    path = Path("release/private/key.json")
    path.write_text(damage(path.read_text()))
    assert words in run(GRADE, status=1).stderr


@pytest.mark.slow
def test_spawned_and_forked_workers_give_the_same_results(monkeypatch):
    Path("roster.csv").write_text("id\n" + "".join(f"s{n}\n" for n in range(1100)))
    annexam.generate("hw.toml", "roster.csv", "release", [])
    key = read_key(Path("release"))
    for record, text in zip(key.records, simulated_answers(key, key.records), strict=True):
        Path(f"in/{record.student.id}.txt").write_text(text)
    annexam.grade("release", "in", "one", "md")
    monkeypatch.setattr(workers, "_WORTH_SHARING_SECONDS", 0.01)
    monkeypatch.setattr(workers, "can_fork", lambda: False)
    annexam.grade("release", "in", "two", "md", jobs=2)
    # The command has one thread, so on Linux it forks.
    command = "-m annexam grade release in --out three --feedback md --jobs 2"
    subprocess.run([sys.executable, *command.split()], check=True, capture_output=True)
    for name in ("grades.csv", "results.jsonl", "report.html", "feedback/s0.md", "feedback/s1099.md"):
        assert Path("one", name).read_bytes() == Path("two", name).read_bytes() == Path("three", name).read_bytes()


def test_holding_solutions_removes_those_of_an_earlier_run(run):
    hand_in("s1")
    run(f"{GRADE} --feedback md")
    run(f"{GRADE} --hold-solutions")
    assert [path.name for path in Path("out/feedback").iterdir()] == ["s1.html"]


def test_grades_are_not_written_where_students_can_see_them(run):
    assert "everyone's grades" in run("grade release in --out release/students/s1", status=1).stderr


def test_a_percentage_counts_for_a_probability_alone(run):
    hand_in("s1")
    run(GRADE)
    typed = {answer["name"]: answer["raw"] for answer in results()["s1"]["answers"]}
    hand_in("s1", {name: f"{100 * float(typed[name]):.2f}%" for name in ("q3.p1", "q3.loss")})
    assert "s1: Unreadable: q3.loss." in run(GRADE).stdout
    assert [answer["name"] for answer in results()["s1"]["answers"] if answer["verdict"] != "correct"] == ["q3.loss"]


def test_a_row_must_have_the_length_of_the_students_own_problem(run):
    for length in (2, 3):
        Path(f"{length}.toml").write_text(
            'kind = "formula"\nstep = [{ name = "y", formula = "x / 3" }]\n'
            f"[given]\nx = {{ shape = [{length}], min = 1, max = 9, step = 0.1 }}\n"
        )
    Path("hw.toml").write_text(
        'title = "Rows"\nsecret = "a secret for the tests"\n[[problem]]\npool = ["2.toml", "3.toml"]\npoints = 6\n'
    )
    Path("roster.csv").write_text("id\n" + "".join(f"s{n}\n" for n in range(12)))
    annexam.generate("hw.toml", "roster.csv", "rows", [])
    longer = [record for record in read_key(Path("rows")).records if record.variants[0].problem == 1]
    for record, start in zip(longer, (0, 1), strict=False):
        row = " ".join(f"{x / 3:.4f}" for x in record.variants[0].givens[start:])
        Path(f"in/{record.student.id}.txt").write_text(f"sheet = {record.code}\nq1.y = {row}")
    run("grade rows in --out out")
    verdicts = [{answer["verdict"] for answer in results()[record.student.id]["answers"]} for record in longer[:2]]
    assert verdicts == [{"correct"}, {"unreadable"}]


# A Python of its own, since one with threads does not fork. Even this small class is shared out, a file to a task.
FORKED = """
import os, signal, sys
from annexam.cli import main
from annexam.readers.submissions import parse_queue
from annexam.workflows import workers
from annexam.workflows.grading import batch, grade
workers._WORTH_FORKING_SECONDS, parse_queue._TASK_SECONDS, grade._LARGEST_BATCH = 1e-9, 1e-9, 1
parent = os.getpid()
# A shell starts background jobs with interrupts ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
def in_a_worker(module, name, action):
    usual = getattr(module, name)
    setattr(module, name, lambda *args: (os.getpid() == parent or action(), usual(*args))[1])
{before}
main("grade release in --out out --jobs 2".split())
"""


def graded_with_forks(before=""):
    program = FORKED.format(before=before)
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)


def outputs():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def test_forked_processes_write_what_one_process_does(run):
    hand_in("s1", {"q2.y": "0.1"})
    hand_in("s2")
    Path("in/stray.txt").write_text("q1.net_1 = 1")
    run(f"{GRADE} --jobs 1")
    alone = outputs()
    Path("out").rename("alone")
    done = graded_with_forks("in_a_worker(parse_queue, 'read_file', lambda: os.write(1, b'forked'))")
    assert (done.returncode, "forked" in done.stdout) == (0, sys.platform == "linux")
    assert outputs() == alone


STOPS = {
    "in_a_worker(parse_queue, 'read_file', lambda: os._exit(9))": "A worker process stopped",
    "in_a_worker(batch, 'MarkedClass', lambda: os.kill(os.getpid(), signal.SIGKILL))": "A worker process stopped",
    "in_a_worker(batch, 'MarkedClass', lambda: (os.kill(parent, signal.SIGINT), signal.pause()))": "Aborted",
}


def test_a_dead_worker_or_an_interrupt_leaves_the_earlier_grades_whole(run):
    hand_in("s1")
    hand_in("s2")
    run(GRADE)
    earlier = {name: Path("out", name).read_bytes() for name in ("grades.csv", "results.jsonl", "report.html")}
    hand_in("s1", {"q2.y": "0.1"})
    for stop, message in STOPS.items() if sys.platform == "linux" else ():
        done = graded_with_forks(stop)
        assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
        assert {name: Path("out", name).read_bytes() for name in earlier} == earlier
    run(GRADE)
    assert [row["id"] for row in table("out/changes.csv")] == ["s1"]
