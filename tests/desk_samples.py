"""Graded folders with something of every kind left for the marking desk, and a marker who works it over HTTP."""

import csv
import itertools
import shutil
import threading
import zipfile
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageDraw

from annexam.course.keys.key_file import read_key
from annexam.desk.server import LocalServer, local_app
from annexam.desk.session import Desk
from annexam.handwriting.pen import Writer
from annexam.workflows.grading.grade import grade, grade_again
from annexam.workflows.releasing.generate import generate
from annexam.workflows.simulation.simulated_exam import answers_to_write, layout_of, written_pages

MARKUP = "<img src=x onerror=alert(1)>"
WRITTEN = """kind = "written"
title = "XOR"
text = "Explain why XOR needs a hidden layer."
model_answer = "No line parts the classes."
rubric = [
    { text = "One unit draws one line", points = 3 }, { text = "Two lines suffice" }, { text = "Vague", points = -1 },
]
"""
CHOICE = """kind = "choice"
title = "ReLU"
text = "Which are true of ReLU?"
several = true
option = [{ text = "It has a kink", right = true }, { text = "It grows", right = true }, { text = "It is smooth" }]
"""
NAMES = {"s101": "Ada Okafor", "s202": "Bo Lindqvist", "s303": "Cy Müller", "s404": MARKUP, "s505": "Eve Tan"}
_ids = itertools.count()


def release_of(folder, heading, problems, students=NAMES, columns="id,name"):
    folder.mkdir(exist_ok=True)
    (folder / "xor.toml").write_text(WRITTEN)
    (folder / "relu.toml").write_text(CHOICE)
    uses = "".join(f'[[problem]]\nuse = "{use}"\npoints = {points}\n' for use, points in problems)
    (folder / "hw.toml").write_text(f'title = "Week 3"\nsecret = "a secret for the desk"\n{heading}\n{uses}')
    (folder / "roster.csv").write_text(
        f"{columns}\n" + "".join(f"{id},{name}\n" for id, name in students.items()), "utf-8"
    )
    generate(folder / "hw.toml", folder / "roster.csv", folder / "release", ["pdf" if "paper" in heading else "md"])
    return read_key(folder / "release")


def typed_homework(folder, heading=""):
    """s101 and s202 wait for their written answers, s303 has two files that disagree, and s404 sent a photo in a zip.

    A file that names nobody is the work of s505.
    """
    key = release_of(folder, heading, [("softmax/cross-entropy", 6), ("xor.toml", 4)])
    right = dict(zip(NAMES, answers_to_write(key, key.records, 0), strict=True))
    handed = folder / "handed"
    handed.mkdir()

    def hand_in(name, student, written="", **changed):
        answers = {**right[student], **changed}
        lines = [f"{each} = {text}" for each, text in answers.items() if each != "q2.text"]
        (handed / name).write_text("\n".join([*lines, f"q2.text = {written}" if written else ""]), "utf-8")

    hand_in("s101.txt", "s101", "One unit can only draw a line.")
    hand_in("s202.txt", "s202", f"Because {MARKUP}")
    hand_in("s303.txt", "s303")
    hand_in("s303 (1).txt", "s303", **{"q1.exp1": "9.9"})
    hand_in("homework.txt", "s505")
    photo = Image.new("RGB", (600, 400), "ivory")
    ImageDraw.Draw(photo).text((30, 30), "My answers", "navy", font_size=40)
    with zipfile.ZipFile(handed / "s404.zip", "w") as archive, archive.open("photo.png", "w") as entry:
        photo.save(entry, "PNG")
    grade(folder / "release", handed, folder / "grades")
    return right


def paper_exam(folder):
    """Unnamed sheets. s101 has one wrong answer, s202 wrote no id, and s505 was absent.

    The page of s303 with q2 and q3 has lost its corners, and that of s404 is there twice, once with q3 blank.
    """
    problems = [("softmax/cross-entropy", 6), ("relu.toml", 2), ("xor.toml", 4)]
    key = release_of(folder, 'hand_in = "paper"\n[exam]\nhand_out = "unnamed"\nworking_space = 100', problems)
    release, scans, rng = folder / "release", folder / "scans", np.random.default_rng(3)
    scans.mkdir()
    sat = dict(zip(list(NAMES)[:4], key.unnamed, strict=False))
    written = dict(zip(sat, answers_to_write(key, list(sat.values()), 0), strict=True))
    written["s101"]["q1.exp1"] = "7.1717"

    def pages(student, answers):
        with_id = {**answers, "id": "" if student == "s202" else student[1:]}
        return list(written_pages(release, sat[student], with_id, Writer.random(rng), rng, dpi=150))

    for student, answers in written.items():
        own = pages(student, answers)
        layout = layout_of(release, sat[student])
        at = layout.boxes[-1].page - 1
        assert [box.name for box in layout.on_page(at + 1)] == ["q2.choice", "q3.text"]
        if student == "s303":
            width, height = own[at].size
            for x, y in itertools.product((0, width - 135), (0, height - 135)):
                own[at].paste(255, (x, y, x + 135, y + 135))
        if student == "s404":
            own.append(pages(student, {**answers, "q3.text": ""})[at])
        for number, page in enumerate(own, 1):
            page.save(scans / f"{sat[student].code}-{number}.png", compress_level=1)
    grade(release, scans, folder / "grades")
    return {student: (sat[student].code, answers) for student, answers in written.items()}


def copy_of(folder, target):
    return shutil.copytree(folder, target / "course")


def grades_in(folder, again=True):
    if again:
        grade_again(folder / "release", folder / "grades")
    with (folder / "grades" / "grades.csv").open(encoding="utf-8") as file:
        return {row["id"]: float(row["score"]) if row["score"] else row["status"] for row in csv.DictReader(file)}


class Marker:
    """One browser at a desk of its own. It has seen whatever the desk last showed it."""

    def __init__(self, folder, name="ana"):
        self.desk = Desk(folder / "release", folder / "grades")
        self.client = local_app(self.desk, "secret").test_client()
        self.name, self.seen = name, 0

    def ask(self, address, **body):
        post = {"method": "POST", "json": {"marker": self.name, **body}} if body else {}
        response = self.client.open(f"/secret/{address}", **post)
        assert response.status_code == 200, response.text
        self.seen = response.json.get("position", self.seen)
        return response.json

    def attempt(self, action, **fields):
        """The desk's refusal, or ""."""
        action = {"action": action, "id": f"e{next(_ids)}", "seen": self.seen, **fields}
        return self.ask("save", actions=[action])["results"][0].get("refusal", "")

    def do(self, action, **fields):
        assert self.attempt(action, **fields) == ""

    def settle(self, kind, **fields):
        self.do("settle", decisions=[{"kind": kind, **fields}])

    def score(self, student, target, score, reason="Seen", removed=()):
        row = {"student": student, "target": target, "score": score, "reason": reason}
        return self.attempt("scores", change={"kind": "scores", "added": [row], "removed": removed})

    def item(self, kind, student=None):
        items = self.ask("attention")["items"]
        return next(each for each in items if each["kind"] == kind and student in (None, each.get("student")))

    def boxes(self, wants=1000, statuses=("to-review",), **asking):
        papers = self.ask("boxes", wants=wants, statuses=statuses, **asking)["papers"]
        return {(paper["id"], box["name"]): box for paper in papers for box in paper["boxes"] if "page" in box}

    def answers(self, question, wants=100, **asking):
        return self.ask("written", question=question, wants=wants, **asking)["answers"]


@contextmanager
def serving(folder):
    server = LocalServer(Desk(folder / "release", folder / "grades"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()
