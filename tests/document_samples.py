"""Small documents of each kind that students type their answers into."""

import io
import json
import tarfile

import typst
import xlsxwriter
from lms_samples import zipped


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body):
    spaces = (
        'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
        'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
        'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
    )
    return zipped({"word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>"})


def plain_docx(lines, more=""):
    return docx("".join(f"<w:p>{run(line)}</w:p>" for line in lines) + more)


def odt(body):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    style = '<style:style style:name="up"><style:text-properties style:text-position="super 58%"/></style:style>'
    style += (
        '<style:style style:name="out"><style:text-properties style:text-line-through-style="solid"/></style:style>'
    )
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{style}</office:automatic-styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>"
    )
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def pdf(lines, more=""):
    return typst.compile(("\n\n".join(f"#{json.dumps(line, ensure_ascii=False)}" for line in lines) + more).encode())


def notebook(*cells):
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1).encode()


def code_cell(source, printed=""):
    return {"cell_type": "code", "source": source.splitlines(True), "outputs": [{"text": printed.splitlines(True)}]}


def workbook(rows):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return data.getvalue()


def tar(entries):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            if content is None:
                entry.type, entry.linkname = tarfile.SYMTYPE, "a.txt"
            entry.size = len(content or b"")
            archive.addfile(entry, io.BytesIO(content or b""))
    return data.getvalue()


MAKERS = {
    "a.docx": plain_docx,
    "a.odt": lambda lines: odt("".join(f"<text:p>{line}</text:p>" for line in lines)),
    "a.rtf": lambda lines: (r"{\rtf1\ansi " + "\\par\n".join(lines).replace("–", r"\'96") + "}").encode(),
    "a.pdf": pdf,
    "a.ipynb": lambda lines: notebook({"cell_type": "markdown", "source": [f"{line}\n" for line in lines]}),
    "a.xlsx": lambda lines: workbook(line.split(" = ") for line in lines),
}


def with_struck_digits(name):
    """Documents that give `name` as 0.25, with a 9 struck out in front."""
    styles = ["<w:strike/>", '<w:strike w:val="0"/><w:dstrike/>', "<w:vanish/>"]
    kept = run("0.25", '<w:strike w:val="false"/>')
    return [
        *(docx(f"<w:p>{run(f'{name} = ')}{run('9', style)}{kept}</w:p>") for style in styles),
        odt(f'<text:p>{name} = <text:span text:style-name="out">9</text:span>0.25</text:p>'),
        *(rb"{\rtf1 %s = %s0.25}" % (name.encode(), nine) for nine in (rb"{\strike 9}", rb"\strike 9\strike0 ")),
    ]
