"""`annexam grade` on the files that scanners, phones, tablets and LMSs make."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import pypdf
import pytest
from PIL import Image, ImageOps
from scanned_exams import DPI, Exam, table

from annexam.course.exams.exam_files import exam_path
from annexam.readers.staff.decisions import BoxText, EmptyBoxes, LogEntry
from annexam.scans import files
from annexam.scans.model import read_index
from annexam.scans.page import PageReader
from annexam.scans.pictures import jpeg
from annexam.scans.simulation import save_as_pdf
from annexam.workflows import workers
from annexam.workflows.grading.grade import grade
from annexam.workflows.releasing.generate import generate
from annexam.workflows.simulation.simulated_exam import layout_of

HEIC = b"\0\0\0\x18ftypheic" + bytes(200)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def decide(*decisions):
    Path("out").mkdir(exist_ok=True)
    with Path("out/decisions.jsonl").open("ab") as file:
        file.write(msgspec.json.encode(LogEntry(str(file.tell()), "", "", decisions)) + b"\n")


def statuses(exam, *inputs, **options):
    """Grade, with a person's word that the written answer, which these tests leave out, is blank."""
    if not Path("out/decisions.jsonl").exists():
        page = exam.box("q3.text").page
        decide(*(EmptyBoxes("", True, sheet.code, page) for sheet in exam.sheets))
    results = grade(exam.release, inputs or "in", "out", "none", **options)
    return {each.student.id: each.score if each.status == "graded" else each.status for each in results.grades}


def reasons():
    return {Path(row["input"]).name: row["reason"] for row in table("out/inputs.csv")}


def save_pages(pages, path, **options):
    pages[0].save(path, save_all=True, append_images=pages[1:], **options)


def save_each(pages, suffix, **options):
    for number, page in enumerate(pages):
        page.save(f"in/{number}.{suffix}", **options)


def turned_by_exif(pages):
    exif = Image.Exif()
    exif[0x0112] = 6
    save_each([page.rotate(90, expand=True) for page in pages], "JPG", exif=exif)


def transparent(page):
    picture = Image.new("RGBA", page.size)
    picture.putalpha(ImageOps.invert(page))
    return picture


def bilevel(page):
    return page.point(lambda level: 255 * (level > 180), "1")


FORMATS = {
    "PDF of JPEGs": lambda pages: save_pages(pages, "in/scan.pdf"),
    "PDF in black and white": lambda pages: save_pages(list(map(bilevel, pages)), "in/scan.pdf", resolution=DPI),
    "Group 4 TIFF": lambda pages: save_pages(list(map(bilevel, pages)), "in/scan.tif", compression="group4"),
    "16-bit TIFF": lambda pages: save_each(
        [Image.fromarray(np.asarray(p).astype(np.uint16) * 257) for p in pages], "tiff"
    ),
    "JPEG with a turn": turned_by_exif,
    "blue JPEG": lambda pages: save_each([ImageOps.colorize(page, "#2040c0", "white") for page in pages], "jpeg"),
    "600 dpi JPEG": lambda pages: save_each(
        [ImageOps.scale(page, 4, Image.Resampling.NEAREST) for page in pages], "jpg"
    ),
    "transparent PNG": lambda pages: save_each(map(transparent, pages), "png", compress_level=1),
}


def answer_pages(exam, sheet=0, **options):
    numbers = {box.page for box in exam.layout(sheet).boxes if box.name != "name"}
    return [page for number, page in enumerate(exam.pictures(sheet, **options), 1) if number in numbers]


@pytest.mark.parametrize("kind", FORMATS)
def test_each_kind_of_file_gives_the_marks_of_the_same_answers_typed(exam, kind):
    Path("in/s102.txt").write_text("".join(f"{name} = {text}\n" for name, text in exam.answers(1).items()))
    FORMATS[kind](answer_pages(exam))
    found = statuses(exam)
    if kind in ("PDF in black and white", "Group 4 TIFF"):
        # The written answer is blank, as pencil would be.
        assert found["s101"] == "needs-attention"
        (page,) = (page for page in read_index(Path("out")) if page.doubt_of_blanks)
        decide(EmptyBoxes(page.id, are_blank=True))
        found = statuses(exam)
    assert found["s101"] == found["s102"] > 0
    assert found["s347"] == "missing"
    rows = table("out/readings.csv")
    assert list(rows[0]) == ["student", "name", "reading", "status"]
    expected = [("s101", name, text, "accepted") for name, text in (exam.answers(0) | {"q3.text": ""}).items()]
    assert [tuple(row.values()) for row in rows] == expected


def test_a_sheet_that_was_written_on_with_a_tablet_is_read(exam):
    writer, box = pypdf.PdfWriter(clone_from=exam.release / exam_path(exam.sheets[0])), exam.box("q2.choice")
    x, y, side, _ = (length * 72 / 25.4 for length in box.cells[1])
    y = exam.layout(0).height * 72 / 25.4 - y - side
    for ends in ((x, y, x + side, y + side), (x, y + side, x + side, y)):
        writer.add_annotation(
            box.page - 1,
            {
                "/Subtype": "/Ink",
                "/Rect": [x, y, x + side, y + side],
                "/InkList": [list(ends)],
                "/C": [0, 0, 1],
                "/F": 4,
            },
        )
    writer.write("in/tablet.pdf")
    statuses(exam)
    assert {row["name"]: row["reading"] for row in table("out/readings.csv") if row["reading"]} == {"q2.choice": "B"}


def test_bad_pages_and_files_are_listed_and_stop_nothing(exam):
    pages = [*answer_pages(exam), Image.new("L", (1240, 1754), 250), Image.effect_noise((300, 400), 80)]
    save_as_pdf(pages + answer_pages(exam, 1)[1:], Path("in/scans.pdf"), DPI)
    Path("in/cut.jpg").write_bytes(jpeg(pages[0])[:9000])
    Path("in/cut.pdf").write_bytes(b"%PDF-1.4\nnothing more")
    Path("in/phone.heic").write_bytes(HEIC)
    Path("in/empty.jpg").touch()
    found = statuses(exam)
    assert found["s101"] > 0
    assert found["s102"] == found["s347"] == "needs-attention"
    said = reasons()
    assert "damaged" in said["cut.jpg"]
    assert "damaged" in said["cut.pdf"]
    assert "Export it as JPEG" in said["phone.heic"]
    assert "Put a whole copy in its place" in said["empty.jpg"]
    assert said[f"scans.pdf, page {len(pages) - 1}"] == "A blank page."
    assert "No corner code" in said[f"scans.pdf, page {len(pages)}"]
    report = Path("out/report.html").read_text()
    assert "of the paper of s102 is missing" in report
    assert report.count('<img src="data:image/jpeg') == 2
    assert {row["status"] for row in table("out/readings.csv") if row["name"] == "q1.sum"} == {"accepted", "to-review"}


@pytest.mark.parametrize("limit", ["SCAN_PAGES", "SCAN_PIXELS"])
@pytest.mark.parametrize("name", ["scan.pdf", "scan.tif"])
def test_a_file_past_a_limit_is_refused(exam, monkeypatch, limit, name):
    monkeypatch.setattr(files, limit, 1)
    save_pages([Image.new("L", (20, 20))] * 2, f"in/{name}")
    statuses(exam)
    assert all("over the limit of 1 p" in reason for reason in reasons().values())


def test_a_paper_in_several_files_is_cited_by_all_and_its_unmarked_words_are_not_accepted(exam):
    pages = answer_pages(exam, changes={"q3.text": "words"})
    save_each(pages, "png")
    assert f"0.png and {len(pages) - 1} more file" in grade(exam.release, "in", "out", "none").grades[0].note
    assert sorted(reasons()) == [f"{number}.png" for number in range(len(pages))]
    assert [row["name"] for row in table("out/readings.csv") if row["status"] == "to-review"] == ["q3.text"]


def test_a_box_to_review_holds_its_student_and_a_regrade_reads_no_page(exam, monkeypatch):
    save_pages(answer_pages(exam, changes={"q1.loss": "7.7777"}), "in/scan.pdf")
    assert statuses(exam, ".")["s101"] == "needs-attention"
    assert [row["name"] for row in table("out/readings.csv") if row["status"] == "to-review"] == ["q1.loss"]
    ink = next(filter(None, (page.box("q1.loss") for page in read_index(Path("out"))))).ink
    decide(BoxText(exam.sheets[0].code, "q1.loss", "7.7771", ink=ink))
    with monkeypatch.context() as patch:
        patch.setattr(PageReader, "read", None)
        score = statuses(exam, ".")["s101"]
    assert score > 0
    assert '"raw":"7.7771"' in Path("out/results.jsonl").read_text()
    # A new scan in its place keeps the decision, and the old scan's pictures go.
    old = set(Path("out/scanned-pages").glob("*.jpg"))
    Path("in/scan.pdf").unlink()
    save_each([bilevel(page).rotate(180) for page in answer_pages(exam, changes={"q1.loss": "7.7777"})], "png")
    statuses(exam, ".")
    assert [row["reading"] for row in table("out/readings.csv") if row["status"] == "reviewed"] == ["7.7771"]
    assert old.isdisjoint(Path("out/scanned-pages").glob("*.jpg"))


def test_an_empty_frame_is_blank_only_once_a_person_says_so_and_stays_so_in_a_rescan(exam):
    save_each(answer_pages(exam), "jpg")
    assert grade(exam.release, "in", "out", "none").grades[0].status == "needs-attention"
    (page,) = (page for page in read_index(Path("out")) if page.doubt_of_blanks)
    decide(EmptyBoxes(page.id, True, page.sheet, page.number))
    assert statuses(exam)["s101"] == 20
    save_each([page.rotate(180) for page in answer_pages(exam)], "jpg")
    assert statuses(exam)["s101"] == 20


def test_leaving_out_a_scan_that_was_graded_before_is_warned_of(exam):
    save_pages(answer_pages(exam), "in/first.pdf")
    save_pages(answer_pages(exam, 1), "in/second.pdf")
    assert not [each for each in grade(exam.release, "in", "out", "none").warnings if "graded before" in each]
    (warning,) = (each for each in grade(exam.release, "in/second.pdf", "out", "none").warnings if "before" in each)
    assert "first.pdf" in warning and "second.pdf" not in warning


def test_an_edit_that_moves_the_boxes_changes_nothing_in_how_the_old_printing_is_read(tmp_path):
    own = Exam(tmp_path, "named")
    save_each(answer_pages(own, changes=dict.fromkeys(own.answers(0), "")), "png")
    grade(own.release, "in", "before", "none")
    Path("exam.toml").write_text(Path("exam.toml").read_text().replace("working_space = 120", "working_space = 20"))
    generate("exam.toml", "roster.csv", own.release)
    assert layout_of(own.release, own.sheets[0]).id != own.layout(0).id
    grade(own.release, "in", "after", "none")
    assert read_index(Path("after")) == read_index(Path("before"))


def test_workers_read_what_one_process_does(exam, monkeypatch):
    save_each(answer_pages(exam), "jpg")
    monkeypatch.setattr(workers, "_WORTH_SHARING_SECONDS", 0.01)
    grade(exam.release, "in", "shared", "none", jobs=2)
    statuses(exam)
    assert read_index(Path("shared")) == read_index(Path("out"))


def test_photos_in_an_lms_download_must_be_of_the_uploaders_own_sheet(exam):
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as own, zipfile.ZipFile("download.zip", "w") as download:
        for number, page in enumerate(answer_pages(exam)):
            own.writestr(f"IMG_{number}.jpg", jpeg(page))
            download.writestr(f"Exam_s102_attempt_2026-10-05-15-04-00_{number}.jpg", jpeg(page))
        own.close()
        download.writestr("Exam_s101_attempt_2026-10-05-15-04-00_photos.zip", inner.getvalue())
        download.writestr("Exam_s101_attempt_2026-10-05-15-04-00.txt", "Submission Field:\nSee my photos.\nFiles:\n")
        download.writestr("Exam_s347_attempt_2026-10-05-15-04-00_page.HEIC", HEIC)
    found = statuses(exam, "download.zip")
    assert found["s101"] > 0
    assert found["s102"] == found["s347"] == "needs-attention"
    assert "s102 handed in pages of the sheet of s101" in table("out/grades.csv")[1]["note"]
    assert not Path("out/scanned-pages/.unpacked").exists()


def test_a_student_who_sent_only_blank_paper_is_not_missing(exam):
    Image.new("L", (1240, 1754), 250).save("in/s101.png")
    assert statuses(exam)["s101"] == "needs-attention"


def test_under_blind_marking_the_sheet_says_whose_an_upload_is_and_feedback_goes_back(exam):
    with zipfile.ZipFile("download.zip", "w") as download:
        for number, page in enumerate(answer_pages(exam)):
            download.writestr(f"Participant_71_assignsubmission_file/IMG_{number}.jpg", jpeg(page))
    decide(EmptyBoxes("", True, exam.sheets[0].code, exam.box("q3.text").page))
    assert grade(exam.release, "download.zip", "out").grades[0].score == 20
    with zipfile.ZipFile("out/upload/feedback.zip") as returned:
        assert [name.startswith("Participant_71_") for name in returned.namelist()] == [True]


def test_a_student_is_marked_on_the_numbers_of_the_sheet_that_they_sat(versions):
    save_pages(answer_pages(versions, 1, changes={"id": "347"}), "in/scan.pdf")
    typed = "".join(f"{name} = {text}\n" for name, text in versions.answers(0).items())
    Path("in/s101.txt").write_text(f"sheet = {versions.sheets[0].code}\n{typed}")
    Path("in/s102.txt").write_text(typed)
    found = statuses(versions)
    assert found["s347"] == found["s101"] == 20
    assert found["s102"] == "needs-attention"


def test_typed_answers_that_contradict_a_paper_hold_its_student(exam):
    save_pages(answer_pages(exam), "in/scan.pdf")
    Path("in/s101.txt").write_text("q1.sum = 1.0000\n")
    assert statuses(exam)["s101"] == "needs-attention"


def test_a_typed_pdf_is_still_read_as_text(exam):
    import typst

    lines = "\n\n".join(f"`{name} = {text}`" for name, text in exam.answers(0).items())
    Path("in/s101.pdf").write_bytes(typst.compile(lines.encode()))
    assert statuses(exam)["s101"] == 20


def test_typed_work_loads_no_library_for_pictures(exam):
    Path("in/s101.txt").write_text("q1.sum = 1.0000\n")
    script = "import annexam, sys; annexam.grade(sys.argv[1], 'in', 'out', 'none'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, exam.release], check=True, capture_output=True, text=True)
    assert {"pypdfium2", "zxingcpp", "PIL.Image"}.isdisjoint(loaded.stdout.split())
