"""Put scanned pages together into papers, and list what is unreadable, doubled, missing or nobody's."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from annexam.course.exams.paper_layout import ID_BOX, NAME_BOX, PaperLayout
from annexam.course.keys.key import Key
from annexam.course.people.names import some_of
from annexam.readers.answers.answer_file import ON_PAPER
from annexam.readers.staff.decisions import Decisions, PagePlace
from annexam.scans.doubles import clearest_boxes, writings
from annexam.scans.model import NOT_LOCATED, OTHER_EXAM, UNANSWERED, BoxScan, PageScan
from annexam.scans.owners import Claim, Owners
from annexam.scans.papers import PageProblem, Pile, ScannedAnswer, ScannedPaper

# Gives the layout with this id or, for "", the one that the sheet with this code was last printed with.
Layouts = Callable[[str, str], PaperLayout | None]

_SET_ASIDE = "Set aside at the marking desk."
_OF_ANY_COPY = "A page with no boxes. Its sheet was photocopied, so nothing says whose it is."
_ANSWERED_ELSEWHERE = "Its answer may be elsewhere on the page, or only on the paper: press P."
# In place of the likeness of such an answer's ink.
_ELSEWHERE = "elsewhere"


class Assembly:
    """Makes `pile` from a class's scanned pages and the decisions on them. No box is marked yet."""

    def __init__(self, key: Key, layouts: Layouts, pages: Sequence[PageScan], decisions: Decisions) -> None:
        self._key, self._layouts, self._decisions = key, layouts, decisions
        self._sheets = key.by_code()
        self._owners = Owners(key)
        self._missing_without_boxes: list[str] = []
        self.pile = Pile()
        readable = list(self._readable(pages))
        claims = self._owners.claims(readable, decisions)
        self._photocopied = {claim.sheet for claim in claims if claim.is_photocopy}
        claimed = {page.id for claim in claims for page in claim.pages}
        self.pile.unused |= {page.id: _OF_ANY_COPY for page in readable if page.id not in claimed}
        for paper_id, own in self._by_paper(claims).items():
            self._add_paper(paper_id, own)
        self._suggest_gaps()
        self._account_for_the_paperless()
        if self._missing_without_boxes:
            pages_lacking = some_of(self._missing_without_boxes)
            self.pile.warnings.append(f"Pages that have no answer box were not scanned: {pages_lacking}.")

    def _readable(self, pages: Sequence[PageScan]) -> Iterator[PageScan]:
        """Yield the pages that can join a paper, and record each of the others as unused or unreadable."""
        for page in pages:
            place = self._decisions.pages.get(page.id)
            if place and not place.paper:
                self.pile.unused[page.id] = _SET_ASIDE
            elif page.is_blank:
                self.pile.unused[page.id] = "A blank page."
            elif place and (placed := self._placed(page, place)):
                yield placed
            elif page.problem or page.sheet not in self._sheets:
                message = f"{page.source}: {page.problem or OTHER_EXAM}"
                self.pile.problems.append(PageProblem("unreadable", message, (page,)))
            else:
                yield page

    def _placed(self, page: PageScan, place: PagePlace) -> PageScan | None:
        """Return the page as the one that a person says it is. Unless its codes agree, a person reads every box."""
        sheet = place.paper.partition("/")[0]
        if (page.sheet, page.number) == (sheet, place.number) and not page.problem:
            return page
        if not (layout := self._layouts(sheet, "")):
            return None
        nowhere = 0, 0, 0, 0
        boxes = tuple(
            BoxScan(box.name, box.kind, ON_PAPER if box.kind == "written" else "", 0.0, page.id, nowhere, NOT_LOCATED)
            for box in layout.on_page(place.number)
        )
        return replace(page, sheet=sheet, layout=layout.id, number=place.number, problem="", boxes=boxes, transform=())

    def _by_paper(self, claims: list[Claim]) -> dict[str, list[Claim]]:
        """Group claims by their paper's id: the sheet's code, with the student's id if others used that sheet too."""
        users: dict[str, set[str]] = defaultdict(set)
        for claim in claims:
            if not claim.doubt:
                users[claim.sheet].add(claim.student)
        papers: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            is_holder = self._sheets[claim.sheet].student.id == claim.student
            if claim.doubt:
                self._add_doubt(claim)
                papers[f"{claim.key}/{claim.pages[0].id}" if claim.is_photocopy else claim.key].append(claim)
            elif not claim.student:
                reason = _SET_ASIDE if claim.is_decided else "A sheet on which nothing is written."
                self.pile.unused |= {page.id: reason for page in claim.pages}
            elif is_holder or not (claim.is_photocopy or len(users[claim.sheet]) > 1):
                papers[claim.sheet].append(claim)
            else:
                papers[f"{claim.sheet}/{claim.student}"].append(claim)
        return papers

    def _add_doubt(self, claim: Claim) -> None:
        in_order = sorted(claim.pages, key=lambda each: each.number)
        page, box = claim.id_boxes[0] if claim.id_boxes else (in_order[0], None)
        pages = (page, *(each for each in in_order if each is not page))
        students = (claim.student,) if claim.student else ()
        message = f"{page.source}: {claim.doubt}"
        self.pile.problems.append(
            PageProblem("identity", message, pages, claim.key, page.number, students, box, tuple(claim.candidates))
        )

    def _add_paper(self, paper_id: str, claims: list[Claim]) -> None:
        is_doubted = any(claim.doubt for claim in claims)
        paper = ScannedPaper(paper_id, claims[0].sheet, "" if is_doubted else claims[0].student)
        by_number: dict[int, list[PageScan]] = defaultdict(list)
        for page in (page for claim in claims for page in claim.pages):
            by_number[page.number].append(page)
        earlier_problems = len(self.pile.problems)
        for number, scans in sorted(by_number.items()):
            paper.rescans[number] = self._one_writing(paper, number, scans)
            paper.pages[number] = paper.rescans[number][0]
            for page, scan in clearest_boxes(paper.rescans[number]):
                if scan.is_answer:
                    answers = paper.written if scan.kind == "written" else paper.boxes
                    answers[scan.name] = ScannedAnswer(page, scan, scan.text)
        self.pile.papers.append(paper)
        # Until a person has chosen a doubled page's writing, its blanks may never count.
        doubled = {problem.number for problem in self.pile.problems[earlier_problems:]}
        if not is_doubted:
            self._list_missing(paper)
            for number in sorted(paper.pages.keys() - doubled):
                self._ask_about_blanks(paper, number)

    def _ask_about_blanks(self, paper: ScannedPaper, number: int) -> None:
        """Show a page whose blanks are in doubt once. Only if a person finds answers on it is each empty box shown."""
        page, names = paper.pages[number], paper.blanks_on(number)
        are_blank = self._said_of_blanks(paper, number)
        if names and page.doubt_of_blanks and are_blank is None:
            message = f"Page {number} of {_description(paper)}, {some_of(names)}: {page.doubt_of_blanks}"
            pages = (page, *(each for each in paper.pages.values() if not each.boxes))
            self.pile.problems.append(PageProblem("blanks", message, pages, paper.id, number, _students_of(paper)))
        elif are_blank is False:
            for box in map((paper.boxes | paper.written).__getitem__, names):
                # All empty boxes are alike, so what is then read is kept apart from other decisions on one.
                box.text = ON_PAPER if box.scan.kind == "written" else ""
                box.page = page
                box.scan = replace(box.scan, text=box.text, doubt=_ANSWERED_ELSEWHERE, ink=_ELSEWHERE)

    def _said_of_blanks(self, paper: ScannedPaper, number: int) -> bool | None:
        """Return whether a person found a page's empty boxes blank, or None if nobody's word holds for this scan."""
        page, by_scan = paper.pages[number], self._decisions.empty_boxes
        alike = (scan.id for scan in paper.rescans[number] if scan.is_two_tone == page.is_two_tone)
        if said := [by_scan[scan] for scan in alike if scan in by_scan]:
            return all(said)
        earlier = self._decisions.empty_on_page.get((paper.id, number))
        return None if earlier and page.doubt_of_blanks != UNANSWERED else earlier

    def _one_writing(self, paper: ScannedPaper, number: int, scans: list[PageScan]) -> list[PageScan]:
        """Return the scans of a page that count, the clearest first. Different writings of it are a problem."""
        groups = writings(scans)
        groups = [group for group in groups if any(scan.id in self._decisions.pages for scan in group)] or groups
        self.pile.unused |= {scan.id: f"Another scan of this page is in {groups[0][0].source}." for scan in scans}
        if len(groups) > 1:
            rivals = tuple(group[0] for group in groups)
            message = (
                f"Page {number} of {_description(paper)} was scanned with different writing on it: "
                f"{some_of([each.source for each in rivals])}."
            )
            self.pile.problems.append(PageProblem("doubled", message, rivals, paper.id, number, _students_of(paper)))
        return groups[0]

    def _list_missing(self, paper: ScannedPaper) -> None:
        """Record a problem for each page with answer boxes that the paper lacks."""
        # A sheet that was printed twice, with other wording, may have its answers on other pages in each printing.
        printing = Counter(page.layout for page in paper.pages.values()).most_common(1)[0][0]
        if not (layout := self._layouts(paper.sheet, printing)):
            return
        scanned = {ID_BOX, NAME_BOX, *paper.boxes, *paper.written}
        for number in range(1, layout.pages + 1):
            names = [box.name for box in layout.on_page(number) if box.name not in scanned]
            if not names:
                if number not in paper.pages and paper.sheet not in self._photocopied:
                    self._missing_without_boxes.append(f"page {number} of {paper.student}")
            elif (paper.id, number) in self._decisions.blank_pages:
                paper.absent |= dict.fromkeys(names, "reviewed")
            else:
                paper.absent |= dict.fromkeys(names, "to-review")
                message = f"Page {number} of {_description(paper)} is missing, with {some_of(names)}."
                pages = tuple(paper.pages.values())
                self.pile.problems.append(PageProblem("missing", message, pages, paper.id, number, _students_of(paper)))

    def _suggest_gaps(self) -> None:
        """Offer a loose page first to the students whose papers, of the same sheet, lack that page."""
        gaps: dict[tuple[str, int], list[str]] = defaultdict(list)
        for problem in self.pile.problems:
            if problem.kind == "missing":
                gaps[problem.pages[0].sheet, problem.number] += problem.students
        for position, problem in enumerate(self.pile.problems):
            places = {(page.sheet, page.number) for page in problem.pages}
            if problem.kind == "identity" and len(places) == 1 and (lacking := gaps.get(places.pop())):
                message = f"{problem.message} Page {problem.number} is missing from the paper of {some_of(lacking)}."
                candidates = tuple(dict.fromkeys([*lacking, *problem.candidates]))
                self.pile.problems[position] = replace(problem, message=message, candidates=candidates)

    def _account_for_the_paperless(self) -> None:
        """Hold each student who has no paper while one that may be theirs is unread or unclaimed."""
        pile = self.pile
        present = {paper.student for paper in pile.papers}
        paperless = [record.student.id for record in self._key.records if record.student.id not in present]
        may_be_a_paper = self._may_unreadable_pages_be_a_paper()
        unnamed = {record.code for record in self._key.unnamed}
        for position, problem in enumerate(pile.problems):
            page = problem.pages[0]
            if problem.kind == "unreadable":
                student = _likely_owner(page)
                held = [each for each in paperless if each == student or (not student and may_be_a_paper)]
            elif problem.kind in ("identity", "doubled"):
                is_anyones = page.sheet in unnamed and not page.uploader
                held = [*problem.students, *(each for each in paperless if is_anyones or each in problem.candidates)]
            else:
                continue
            pile.problems[position] = replace(problem, students=tuple(dict.fromkeys(held)))

    def _may_unreadable_pages_be_a_paper(self) -> bool:
        """Return whether the unreadable pages of no known owner are enough for a paper, or include a whole file."""
        unreadable = [problem.pages[0] for problem in self.pile.problems if problem.kind == "unreadable"]
        unowned = [page for page in unreadable if not _likely_owner(page)]
        pages_with_boxes = [{box.page.id for box in paper.boxes.values()} for paper in self.pile.papers]
        fewest = min(map(len, pages_with_boxes), default=1)
        return len(unowned) >= fewest or not all(page.has_picture for page in unowned)


def _likely_owner(page: PageScan) -> str:
    return page.uploader or page.named_after


def _description(paper: ScannedPaper) -> str:
    return f"the paper of {paper.student}" if paper.student else f"sheet {paper.sheet}"


def _students_of(paper: ScannedPaper) -> tuple[str, ...]:
    return (paper.student,) if paper.student else ()
