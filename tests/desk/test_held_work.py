import io
import shutil
import zipfile

import pytest
from desk_samples import NAMES, Marker, grades_in, release_of
from helpers import sample_key
from PIL import Image

from annexam.errors import AnnexamError
from annexam.workflows.grading.grade import grade, grade_again
from annexam.workflows.simulation.simulated_class import simulated_answers


def numbers(answers):
    return {name: text for name, text in answers.items() if name != "q2.text"}


def settle_work(marker, student, answers):
    files = sorted(file["id"] for file in marker.item("held", student)["files"])
    return marker.attempt(
        "settle", decisions=[{"kind": "work", "student": student, "files": files, "answers": answers}]
    )


def test_everything_that_is_held_is_settled_without_editing_a_file(typed, right):
    ana = Marker(typed)
    assert [(each["kind"], each.get("student")) for each in ana.ask("attention")["items"]] == [
        ("file", None),
        ("held", "s303"),
        ("held", "s404"),
    ]
    ana.settle("file-owner", file=ana.item("file")["files"][0]["id"], student="s505")
    spoilt = next(file for file in ana.item("held", "s303")["files"] if file["answers"]["q1.exp1"] == "9.9")
    ana.settle("file-owner", file=spoilt["id"], student="")
    assert "q1.p1 = 0..5 cannot be marked" in settle_work(ana, "s404", {"q1.p1": "0..5"})
    assert settle_work(ana, "s404", numbers(right["s404"])) == ""
    assert ana.ask("attention")["items"] == []
    assert [grades_in(typed)[student] for student in ("s303", "s404", "s505")] == [6, 6, 6]
    assert "Set aside at the marking desk" in (typed / "grades" / "inputs.csv").read_text()
    settled = ana.ask("attention")
    assert settled["items"] == [] and not settled["is_stale"]

    Marker(typed, "bo").do("reopen", entry=settled["settled"][0]["id"])
    assert grades_in(typed)["s404"] == "needs-attention"
    assert settle_work(ana, "s404", {}) == ""
    assert grades_in(typed)["s404"] == "missing"


def test_settled_work_outlives_a_new_download_but_not_a_new_file(typed, right, tmp_path):
    assert settle_work(Marker(typed), "s303", numbers(right["s303"])) == ""
    later = shutil.copytree(typed / "handed", tmp_path / "later" / "handed")
    grade(typed / "release", later, typed / "grades")
    assert grades_in(typed, again=False)["s303"] == 6
    with (later / "s303 (1).txt").open("a") as file:
        file.write("\n# On second thoughts\n")
    assert grades_in(typed)["s303"] == "needs-attention"


def test_the_marker_sees_a_file_as_it_was_handed_in_but_no_browser_runs_it(typed):
    (typed / "handed" / "s505.html").write_text("<script>alert(1)</script>")
    Image.new("L", (100, 140), 90).save(
        typed / "handed" / "scan.pdf", save_all=True, append_images=[Image.new("L", (100, 140))]
    )
    grade_again(typed / "release", typed / "grades")
    ana = Marker(typed)
    files = {
        file["source"].rpartition("/")[2]: f"original?file={file['id']}"
        for item in ana.ask("attention")["items"]
        for file in item["files"]
    }
    assert ana.ask(files["s505.html"])["text"] == "<script>alert(1)</script>"
    download = ana.client.get(f"/secret/{files['s505.html']}&download")
    assert (download.mimetype, download.headers["Content-Disposition"]) == ("application/octet-stream", "attachment")
    assert [ana.ask(files[name])["pages"] for name in ("photo.png", "scan.pdf")] == [1, 2]
    photo, scan = (
        Image.open(io.BytesIO(ana.client.get(f"/secret/{files[name]}&page=0").data))
        for name in ("photo.png", "scan.pdf")
    )
    assert photo.size == (600, 400) and scan.convert("L").getpixel((500, 500)) == pytest.approx(90, abs=3)
    assert "cannot be shown" in ana.client.get(f"/secret/{files['scan.pdf']}&page=2").json["error"]
    (typed / "handed" / "s404.zip").unlink()
    assert "no longer where it was graded" in ana.ask(files["photo.png"])["fault"]


def test_scores_are_rows_of_the_instructors_own_table_and_can_be_undone(typed):
    overrides = typed / "grades" / "overrides.csv"
    overrides.write_text("Student;Name;Problem;Points;Why\ns101;Ada;q2;3;Oral\n")
    ana = Marker(typed)
    assert ana.score("s404", "", "50%", "=From the photo") == ana.score("s202", "", "excused") == ""
    assert ana.score("*", "", "-10%", "A rule") == ana.score("s101", "", "+2") == ""
    assert "s101,Ada,q2,3,Oral" in overrides.read_text() and ",'=From the photo" in overrides.read_text()
    assert [grades_in(typed)[student] for student in ("s101", "s202", "s404")] == [10, "excused", 4]
    ana.do("undo")
    ana.do("undo")
    assert [grades_in(typed)[student] for student in ("s101", "s202", "s404")] == [9, "excused", 5]
    (old,) = (row for row in ana.ask("scores")["rows"] if row["student"] == "s101")
    assert ana.score("s101", "q2", "1", removed=[old]) == ""
    assert grades_in(typed)["s101"] == 7
    ana.do("undo")
    assert grades_in(typed)["s101"] == 9


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("s101", "q1", "7"), "q1 is worth 6"),
        (("s101", "q9", "1"), "not on this student's sheet"),
        (("s101", "q2", "lots"), "not a number of points"),
        (("s101", "q2", "1", " "), "needs a reason"),
        (("s999", "", "1"), "not in the release"),
        (("s101", "q1", "5"), "would hide the other"),
        (("s101", "q1.p1", "0.5"), "set already"),
        (("*", "", "5"), "everyone the same score"),
    ],
)
def test_a_score_that_grading_would_not_take_is_refused(typed, row, cause):
    ana = Marker(typed)
    assert ana.score("s101", "q1.p1", "0.5") == ""
    before = (typed / "grades" / "overrides.csv").read_bytes()
    assert cause in ana.score(*row)
    assert (typed / "grades" / "overrides.csv").read_bytes() == before


def test_held_work_stays_listed_until_scores_cover_it_and_a_scored_answer_needs_no_mark(typed):
    ana = Marker(typed)
    assert ana.score("s404", "q1", "5") == "" and ana.item("held", "s404")
    assert ana.score("s404", "q2", "1") == ana.score("s101", "q2", "4") == ""
    assert ana.ask("start")["left"] == {"boxes": 0, "written": 1, "attention": 2}


def test_nobody_settles_unseen_what_another_has_settled(typed, right):
    ana, bo = Marker(typed), Marker(typed, "bo")
    files = [file["id"] for file in bo.item("held", "s404")["files"]]
    assert ana.score("s404", "", "7") == ""
    work = {"kind": "work", "student": "s404", "files": files, "answers": numbers(right["s404"])}
    assert "(ana) decided this while you looked at it: s404 gets 7" in bo.attempt("settle", decisions=[work])
    assert "nothing to undo" in bo.attempt("undo")
    assert "not yours" in bo.attempt("undo", entry=bo.ask("attention")["settled"][0]["id"])


def test_withheld_marks_are_awarded_or_left(tmp_path):
    key = release_of(tmp_path, "", [("softmax/cross-entropy", 6)], {"s101": NAMES["s101"]})
    other = sample_key("softmax/cross-entropy")
    work = simulated_answers(other, other.records, 0)[0].replace(other.records[0].code, key.records[0].code)
    (tmp_path / "s101.txt").write_text(work)
    assert len(grade(tmp_path / "release", tmp_path / "s101.txt", tmp_path / "grades").reviews) == 1
    ana = Marker(tmp_path)
    marks = ana.item("withheld")["marks"]
    ana.do("settle", decisions=[marks["leave"]])
    assert grade_again(tmp_path / "release", tmp_path / "grades").reviews == ana.ask("attention")["items"] == []
    assert grades_in(tmp_path, again=False)["s101"] == marks["score"]
    ana.do("undo")
    grades_in(tmp_path)
    assert ana.item("withheld") and ana.score("s101", "q1", str(marks["if_paid"])) == ""
    assert ana.ask("attention")["items"] == []
    assert grades_in(tmp_path)["s101"] == marks["if_paid"] > marks["score"]


def test_a_score_that_no_longer_fits_can_be_removed_at_the_desk(tmp_path):
    key = release_of(tmp_path, "", [("softmax/cross-entropy", 6)], {"s101": NAMES["s101"]})
    (tmp_path / "s101.txt").write_text(simulated_answers(key, key.records, 0)[0])
    grade(tmp_path / "release", tmp_path / "s101.txt", tmp_path / "grades")
    assert Marker(tmp_path).score("s101", "q1", "5") == ""
    release_of(tmp_path, "", [("softmax/cross-entropy", 3)], {"s101": NAMES["s101"]})
    with pytest.raises(AnnexamError, match="q1 is worth 3"):
        grades_in(tmp_path)
    ana = Marker(tmp_path)
    assert ana.ask("start")["left"]["attention"] == 0
    ana.do("scores", change={"kind": "scores", "removed": ana.ask("scores")["rows"]})
    assert grades_in(tmp_path)["s101"] == 3


def test_work_on_other_numbers_is_graded_once_a_person_says_so(tmp_path):
    key = release_of(tmp_path, "", [("softmax/cross-entropy", 6)], {"s101": NAMES["s101"]})
    answers = dict.fromkeys(key.assignment.answer_names(), "3.1416")
    (tmp_path / "s101.txt").write_text("".join(f"{name} = {text}\n" for name, text in answers.items()))
    grade(tmp_path / "release", tmp_path / "s101.txt", tmp_path / "grades")
    ana = Marker(tmp_path)
    assert "do not fit" in ana.item("held")["reasons"][0]
    assert settle_work(ana, "s101", answers) == ""
    assert grades_in(tmp_path) == {"s101": 0}


def test_a_time_and_an_extension_are_given_at_the_desk(tmp_path):
    deadline = '[deadline]\ndue = "2027-01-15 17:00"\nzone = "Europe/London"\npenalty = "10%"\nper = "day"'
    key = release_of(tmp_path, deadline, [("softmax/cross-entropy", 10)], {"s101": NAMES["s101"]})
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        download.writestr("okaforada_LATE_4021_8801_answers.txt", simulated_answers(key, key.records, 0)[0])
    grade(tmp_path / "release", tmp_path / "submissions.zip", tmp_path / "grades")
    ana = Marker(tmp_path)

    def give(table, before, after):
        return ana.attempt(
            "time", change={"kind": "time", "table": table, "student": "s101", "before": before, "after": after}
        )

    assert "how late" in ana.item("held")["reasons"][0]
    assert "cannot be read" in give("times", "", "teatime")
    assert give("times", "", "2027-01-17 09:00") == "" and ana.ask("attention")["items"] == []
    assert grades_in(tmp_path) == {"s101": 8}
    assert "before the work is due" in give("extensions", "", "2027-01-01 09:00")
    assert give("extensions", "", "1 day") == ""
    assert "has been changed since" in give("extensions", "", "3 days")
    assert give("extensions", "1 day", "3 days") == ""
    assert ana.ask("scores?student=s101")["sheet"]["times"] == {"times": "2027-01-17 09:00", "extensions": "3 days"}
    assert grades_in(tmp_path) == {"s101": 10}
    ana.do("undo")
    assert grades_in(tmp_path) == {"s101": 9}
