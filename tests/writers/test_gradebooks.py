import csv
import io
import zipfile

import pytest
import xlsxwriter
from lms_samples import BLACKBOARD, CANVAS, CODES, MOODLE, STUDENTS, answers, save, zipped

from annexam.course.student import Student
from annexam.errors import AnnexamError
from annexam.readers.answers import AnswerNames
from annexam.readers.roster import read_roster
from annexam.readers.submissions import collect
from annexam.writers.answer_table import write_answer_table
from annexam.writers.feedback_zip import write_feedback_zip
from annexam.writers.gradebook import fill_gradebook
from annexam.writers.spreadsheet import csv_bytes

NAMES = AnswerNames(["q1.a", "q2.y"])


@pytest.fixture
def fill(tmp_path):
    def run(sheet, scores=None, students=STUDENTS, **options):
        options = {"title": "Homework 1", "max_score": 20, "column": None} | options
        return fill_gradebook(
            save(tmp_path, "s.csv", sheet), students, scores or {"s001": 18.125, "s003": 0}, **options
        )

    return run


def test_canvas_keeps_the_identity_columns_and_one_assignment(fill):
    filled = fill(CANVAS)
    assert (filled.lms, filled.file_name, filled.warnings) == ("Canvas", "canvas-grades.csv", [])
    assert filled.data.decode().splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Homework 1 (5501)",
        "    Points Possible,,,,,20.00",
        '"Okafor, Ada",4021,s001,ada,NN-A,18.13',
        '"Łukasz, Zoë",4023,,zoe,NN-B,0.00',
    ]


def test_canvas_columns_are_put_back_in_order(fill):
    assert fill(csv_bytes(row[::-1] for row in csv.reader(io.StringIO(CANVAS)))).data == fill(CANVAS).data


def test_moodle_changes_only_the_grade(fill):
    before, after = (list(csv.reader(io.StringIO(text))) for text in (MOODLE, fill(MOODLE).data.decode()))
    before[1][4], before[3][4] = "18.13", "0.00"
    assert after == [before[0], before[1], before[3]]


def test_a_translated_worksheet_keeps_its_separator_and_decimal_mark(fill):
    sheet = "ID;E-Mail-Adresse;Bewertung;Bestwertung\nTeilnehmer/in7731;ada@example.edu;;20,00"
    assert fill(sheet).data.decode().splitlines()[1] == "Teilnehmer/in7731;ada@example.edu;18,13;20,00"


def test_blackboard_keeps_its_format(fill):
    filled = fill(BLACKBOARD.replace('","', '"\t"').encode("utf-16"))
    rows = list(csv.reader(io.StringIO(filled.data.decode("utf-16")), delimiter="\t"))
    assert filled.file_name == "blackboard-grades.xls"
    assert [(row[2], *row[5:]) for row in rows] == [
        ("Username", "Homework 1 [Total Pts: 20 Score] |550123"),
        ("ada", "18.13"),
        ("zl77", "0.00"),
    ]


@pytest.mark.parametrize("sheet", [CANVAS, MOODLE, BLACKBOARD])
def test_scores_are_scaled_to_the_column(fill, sheet):
    filled = fill(sheet, {"s001": 7}, max_score=8)
    assert b"17.50" in filled.data
    assert "out of 20" in filled.warnings[0]


@pytest.mark.parametrize("sheet", [CANVAS, BLACKBOARD])
def test_the_column_is_never_guessed(fill, sheet):
    with pytest.raises(AnnexamError, match=r"--column NAME.*Quiz 0"):
        fill(sheet, title="Homework 2")
    assert "replaces a different grade for: s001" in fill(sheet, title="Homework 2", column="quiz 0").warnings[1]


def test_the_excused_and_the_unmatched_are_left_out(fill):
    filled = fill(CANVAS.replace("4.00,,", "4.00,EX,"), {"s001": 1, "s9": 2}, [*STUDENTS, Student("s9")])
    assert len(filled.data.splitlines()) == 2
    assert [warning.rpartition(": ")[2] for warning in filled.warnings] == ["s9.", "s001."]


def test_only_a_unique_name_matches(fill):
    students = [Student("a", "Ada Okafor"), Student("b", "Bo Lind"), Student("c", "Bo Lind")]
    filled = fill(CANVAS, {"a": 1, "b": 2}, students)
    assert [warning.rpartition(": ")[2] for warning in filled.warnings] == ["b.", "a."]
    assert b"4022" not in filled.data


def test_a_rosters_old_participant_number_picks_no_row(fill):
    students = [Student("a", "Ada Okafor", aliases={"moodle": "2"}), Student("b", "Bo Lind", aliases={"moodle": "1"})]
    named = "Identifier,Full name,Grade,Maximum grade\nParticipant 1,Ada Okafor,,20\nParticipant 2,Bo Lind,,20"
    assert fill(named, {"a": 7}, students).data.splitlines()[1:] == [b"Participant 1,Ada Okafor,7.00,20"]
    blind = "Identifier,Grade,Maximum grade\nParticipant 1,,20\nParticipant 2,,20"
    assert fill(blind, {"a": 7}, students).data.splitlines()[1:] == []
    unnamed = [Student("2", aliases={"moodle": "2"})]
    assert fill(blind, {"2": 7}, unnamed).data.splitlines()[1:] == [b"Participant 2,7.00,20"]


def test_names_in_a_gradebook_stay_text(fill):
    assert b",'=1+1," in fill(MOODLE.replace("Ada Okafor", "=1+1")).data


def test_another_table_is_refused(fill):
    with pytest.raises(AnnexamError, match="not a Canvas gradebook"):
        fill("id,name\ns001,Ada")


def test_text_stays_text_and_is_read_back(tmp_path):
    assert csv_bytes([["=1+1", " @x", "-1+2", "-0.25", -0.25, None]]) == b"'=1+1,' @x,'-1+2,-0.25,-0.25,\r\n"
    students = [Student("=A1", "+1"), Student("'=A1", "'t Hart"), Student("-x", "@李明")]
    rows = [["id", "name"], *([student.id, student.name] for student in students)]
    assert read_roster(save(tmp_path, "r.csv", csv_bytes(rows))) == students


def test_the_blank_table_is_read_back(tmp_path):
    students = [Student("007", "=1+1"), Student("7", "Bo")]
    codes = {"007": "1234E567", "7": "00000001"}
    write_answer_table(tmp_path, students, codes, NAMES.names)
    assert read_roster(tmp_path / "answer-table.xlsx") == students
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "answer-table.xlsx").read("xl/worksheets/sheet1.xml")
    path = tmp_path / "answer-table.csv"
    path.write_bytes(path.read_bytes().replace(b"567,,", b"567,1/3,-2"))
    collected = collect([tmp_path], students, {code: id for id, code in codes.items()}, NAMES)
    assert {id: each.file.answers for id, each in collected.work.items()} == {"007": {"q1.a": "1/3", "q2.y": "-2"}}
    assert [record.outcome for record in collected.inputs] == ["graded", "ignored", "ignored", "ignored"]


@pytest.mark.filterwarnings("error")
def test_a_table_with_answers_is_never_overwritten(tmp_path):
    codes = {student: code for code, student in CODES.items()}
    write_answer_table(tmp_path, STUDENTS[:1], codes, NAMES.names)
    assert write_answer_table(tmp_path, STUDENTS[:2], codes, NAMES.names) == []
    with xlsxwriter.Workbook(tmp_path / "answer-table.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["id", "q1.a"])
        sheet.write_row(1, 0, ["s001", 0])
    save(tmp_path, "answer-table.csv", "id;name;sheet;q1.a;q2.y\ns001;Ada;AAAA1111;;0,5")
    save(tmp_path, "answer-table-2.csv", 'id,q1.a\ns001,"1')
    typed = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for _ in range(2):
        warnings = write_answer_table(tmp_path, STUDENTS, codes, NAMES.names)
        assert [warning.split()[-1] for warning in warnings] == ["answer-table-3.csv.", "answer-table-2.xlsx."]
    assert all(path.read_bytes() == data for path, data in typed.items())
    assert len(read_roster(tmp_path / "answer-table-2.xlsx")) == len(read_roster(tmp_path / "answer-table-3.csv")) == 3


def test_feedback_is_named_for_the_upload(tmp_path):
    names = ["okaforada_4021_880417_a.txt", "Bo Lind_7732_assignsubmission_file/a.txt", "s003.txt"]
    download = save(
        tmp_path, "in.zip", zipped({name: answers(code, 1) for name, code in zip(names, CODES, strict=True)})
    )
    work = collect([download], STUDENTS, CODES, NAMES).work
    items = {student: (each, save(tmp_path, f"{student}.html", student)) for student, each in work.items()}
    assert write_feedback_zip(tmp_path / "f.zip", [items["s003"]]) == 0
    assert not (tmp_path / "f.zip").exists()
    assert write_feedback_zip(tmp_path / "f.zip", items.values()) == 2
    with zipfile.ZipFile(tmp_path / "f.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            "okaforada_4021_880417_feedback.html": b"s001",
            "Bo Lind_7732_assignsubmission_file_feedback.html": b"s002",
        }
