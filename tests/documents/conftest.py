"""Real pdflatex and Poppler, as fixtures. A test that uses them gets the `tex` marker."""

import html
import re
import subprocess

import pytest

MARGIN = 25 / 25.4 * 72


def pytest_itemcollected(item):
    if "pages" in item.fixturenames:
        item.add_marker("tex")


@pytest.fixture
def pdflatex(tmp_path):
    """Compiles a source, fails on an error or on anything too wide or too tall, and returns the PDF."""

    def compile_source(source):
        (tmp_path / "document.tex").write_bytes(source)
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "document.tex"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True)
        log = (tmp_path / "document.log").read_text(errors="replace")
        assert run.returncode == 0, log[-2000:]
        assert re.findall(r"(?:Overfull|Missing character).*\n.*", log) == []
        return (tmp_path / "document.pdf").read_bytes()

    return compile_source


@pytest.fixture
def pages():
    """The text of each page of a PDF. Fails if a word lies in a side margin or below the page."""

    def read(pdf):
        boxes = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=pdf, capture_output=True, check=True)
        texts = []
        for page in boxes.stdout.decode(errors="replace").split("<page ")[1:]:
            width, height = map(float, re.match(r'width="(.*?)" height="(.*?)"', page).groups())
            words = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax=".*?">(.*?)</word>', page)
            outside = [
                word
                for left, top, right, word in words
                if float(left) < MARGIN - 2 or float(right) > width - MARGIN + 2 or float(top) > height - 30
            ]
            assert outside == [], f"page {len(texts) + 1}"
            texts.append(html.unescape(" ".join(word[3] for word in words)))
        return texts

    return read


@pytest.fixture
def printed(pdflatex, pages):
    """The pages of a document from Renderer("pdf") or Renderer("tex")."""

    def read(files):
        ((name, content),) = files.items()
        return pages(pdflatex(content) if name.endswith(".tex") else content)

    return read
