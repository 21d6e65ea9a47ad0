"""Moodle XML and Canvas QTI, read and marked by each format's rules. Nothing here comes from annexam."""

import base64
import html
import re
import zipfile
from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.etree import ElementTree

OPENING = re.compile(r"\{([0-9]*):(NUMERICAL|NM|MULTICHOICE|MC|SHORTANSWER|SA):")
NUMBER = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
QTI = {"": "http://www.imsglobal.org/xsd/ims_qtiasiv1p2"}
PACKAGE = {"": "http://www.imsglobal.org/xsd/imsccv1p1/imscp_v1p1"}


@dataclass
class Box:
    """Each alternative is (percent, a word or an inclusive range, feedback). The first that fits counts."""

    alternatives: list
    weight: int = 1

    def mark(self, response):
        for percent, accepted, feedback in self.alternatives:
            if accepted == response if isinstance(accepted, str) else accepted[0] <= response <= accepted[1]:
                return percent, feedback
        return 0, ""


@dataclass
class Question:
    """`text` is the HTML that a student sees before answering."""

    text: str
    boxes: list
    solution: str
    files: dict = field(default_factory=dict)


def read_moodle(path):
    """The questions of each category."""
    root = ElementTree.parse(path).getroot()
    assert root.tag == "quiz"
    categories = {}
    for element in root:
        if element.get("type") == "category":
            levels = tuple(level.replace("//", "/") for level in re.split("(?<!/)/(?!/)", element.findtext("*/text")))
            questions = categories.setdefault(levels, [])
            continue
        assert element.get("type") == "cloze"
        assert 0 < len(element.findtext("name/text")) <= 255
        files = {}
        for area in (element.find("questiontext"), element.find("generalfeedback")):
            assert area.get("format") == "html"
            stored = {f"@@PLUGINFILE@@/{f.get('name')}": base64.b64decode(f.text) for f in area.findall("file")}
            assert set(re.findall('src="([^"]*)"', area.findtext("text"))) == stored.keys()
            files = {**stored, **files}
        questions.append(Question(*cloze(element.findtext("questiontext/text")), area.findtext("text"), files))
    return categories


def cloze(text):
    shown, boxes = "", []
    assert not re.search(r"\{#[0-9]+\}", text), "Moodle's own placeholder"
    while opening := OPENING.search(text):
        end = re.compile(r"(?<!\\)\}").search(text, opening.end())
        alternatives = [
            alternative(each, opening[2]) for each in re.split(r"(?<!\\)~", text[opening.end() : end.start()])
        ]
        assert any(percent == 100 for percent, _, _ in alternatives)
        boxes.append(Box(alternatives, int(opening[1] or 1)))
        shown += text[: opening.start()] + "<input>"
        assert shown.count(r"\(") == shown.count(r"\)"), "a blank inside math"
        text = text[end.end() :]
    assert boxes
    return shown + text, boxes


def alternative(written, kind):
    credit, percent, rest = re.fullmatch(r"(=|%(-?[0-9]+)%)?(.+)", written, re.S).groups()
    answer, feedback, *_ = [*re.split(r"(?<![\\&])#", rest, maxsplit=1), ""]
    if kind == "NUMERICAL":
        value, tolerance = map(float, re.fullmatch(f"({NUMBER}):({NUMBER})", answer).groups())
        assert tolerance >= 0
        slack = 1e-14 * max(abs(value), tolerance, 1e-14)
        accepted = (value - tolerance - slack, value + tolerance + slack)
    else:
        accepted = as_seen(answer)
    return 100 if credit == "=" else int(percent or 0), accepted, as_seen(feedback)


def as_seen(written):
    """Moodle decodes once, and then the browser reads the result as HTML."""
    markup = html.unescape(written).replace(r"\}", "}").replace(r"\#", "#")
    return html.unescape(re.sub("<[^>]*>", "", markup))


def read_canvas(path):
    """For each group: its points, and its items."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    resources = ElementTree.fromstring(files["imsmanifest.xml"]).findall("resources/resource", PACKAGE)
    paths = {each.get("identifier"): each.find("file", PACKAGE).get("href") for each in resources}
    assert {*paths.values(), "imsmanifest.xml"} == files.keys()
    (quiz,) = [each for each in resources if each.get("type") == "imsqti_xmlv1p2"]
    root = ElementTree.fromstring(files[paths[quiz.get("identifier")]])
    settings = ElementTree.fromstring(files[paths[quiz.find("dependency", PACKAGE).get("identifierref")]])
    assert settings.get("identifier") == root.find("assessment", QTI).get("ident")
    idents = [each.get("ident") for each in [*root.iterfind(".//item", QTI), *root.iterfind(".//section", QTI)]]
    assert len(set(idents)) == len(idents)
    groups = {}
    for group in root.iterfind("assessment/section/section", QTI):
        assert group.findtext("selection_ordering/selection/selection_number", namespaces=QTI) == "1"
        points = float(group.findtext(".//selection_extension/points_per_item", namespaces=QTI))
        groups[group.get("title")] = points, [canvas_item(item, files) for item in group.iterfind("item", QTI)]
    assert float(settings.findtext("{*}points_possible")) == sum(points for points, _ in groups.values())
    return groups


def canvas_item(item, files):
    def text(element, path):
        return element.findtext(path, namespaces=QTI)

    fields = {text(f, "fieldlabel"): text(f, "fieldentry") for f in item.iterfind(".//qtimetadatafield", QTI)}
    conditions = item.findall("resprocessing/respcondition", QTI)
    if fields["question_type"] == "numerical_question":
        assert [box.get("fibtype") for box in item.iterfind(".//render_fib", QTI)] == ["Decimal"]
        # Every numeric condition is fully right, whatever score it sets.
        numeric = [each for each in conditions if each.find("conditionvar/other", QTI) is None]
        right = [(float(text(each, ".//vargte")), float(text(each, ".//varlte"))) for each in numeric]
    else:
        assert fields["question_type"] == "multiple_choice_question"
        words = {label.get("ident"): text(label, ".//mattext") for label in item.iterfind(".//response_label", QTI)}
        right = [words[text(each, ".//varequal")] for each in conditions if text(each, "setvar") == "100"]
    shown, solution = text(item, "presentation/material/mattext"), text(item, "itemfeedback//mattext")
    assert item.find(".//displayfeedback", QTI).get("linkrefid") == item.find("itemfeedback", QTI).get("ident")
    assert len(shown) <= 16 * 1024
    assert len(solution) <= 5 * 1024
    sources = re.findall('src="([^"]*)"', shown + solution)
    figures = {source: files[unquote(source).removeprefix("$IMS-CC-FILEBASE$/")] for source in sources}
    return Question(shown, [Box([(100, accepted, "") for accepted in right])], solution, figures)
