"""Which columns of a table say who a student is, and which LMS wrote the table."""

from __future__ import annotations

import re
from collections.abc import Iterator

from annexam.errors import AnnexamError
from annexam.readers.tables import Table, cell_text, key

_HEADINGS = {
    "id": "id studentid studentnumber studentno studentnum studentcode idno userid uid uin matriculationnumber matricno"
    " matricnumber matrikelnummer matrikelnr matricula rollno rollnumber regno registrationno registrationnumber"
    " enrollmentno enrollmentnumber enrolmentnumber candidatenumber universityid numeroetudiant 学号",
    "sis": "sisuserid sisid sid idnumber idnummer numerodidentification numerodeid",
    "login": "username user login loginid sisloginid netid anmeldename benutzername nomdutilisateur nombredeusuario",
    "integration": "integrationid",
    "email": "email emails emailaddress emailid mail studentemail emailadresse adressedecourriel courriel adresseemail"
    " correo correoelectronico direcciondecorreo enderecodeemail indirizzoemail emailadres 邮箱",
    "name": "name student fullname studentname displayname vollstandigername nomcomplet nombrecompleto"
    " nomecompleto 姓名",
    "first": "firstname first givenname forename vorname prenom nombre nome voornaam",
    "last": "lastname last surname familyname nachname nom nomdefamille apellido apellidos sobrenome"
    " cognome achternaam",
    "role": "role roles",
}
_KIND_OF = {heading: kind for kind, headings in _HEADINGS.items() for heading in headings.split()}
# What Moodle puts for a name under blind marking, and before each number in a worksheet.
PARTICIPANT_WORD = re.compile(r"participante?|teilnehmer(?:[/:* ]?in)?|partecipante|deelnemer|uczestnik|участник", re.I)
_PARTICIPANT = re.compile(rf"(?:{PARTICIPANT_WORD.pattern})\s*([0-9]+)", re.IGNORECASE)
BLACKBOARD_COLUMN = re.compile(r"\|\s*[0-9]+\s*$")
_STAFF = {"instructor", "teacher", "noneditingteacher", "ta", "teachingassistant", "reader", "grader", "observer"}


def kind_of(heading: str) -> str:
    """What a heading holds: "id", "sis", "login", "email", "name" and so on, or ""."""
    return "id" if heading.strip().lower() == "student #" else _KIND_OF.get(key(heading), "")


def people_score(row: list[str]) -> int:
    """How much a row looks like the headings of a list of people."""
    return len({kind_of(cell) for cell in row} - {""})


class People:
    """A roster or an LMS's gradebook: who is in each row."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.candidates: dict[str, list[int]] = {}
        for index, heading in enumerate(table.header):
            if kind := kind_of(heading):
                self.candidates.setdefault(kind, []).append(index)
        self.lms = self._find_lms()
        if self.lms == "Canvas":
            self.candidates["canvas"] = self.candidates.pop("id")[:1]
        elif self.lms == "Moodle":
            self.candidates = {kind: found for kind, found in self.candidates.items() if found != [0]}
            self.candidates["moodle"] = [0]
        elif self.lms == "Blackboard" and "id" in self.candidates:
            self.candidates["sis"] = self.candidates.pop("id")
        self.columns = {kind: found[0] for kind, found in self.candidates.items()}

    def _find_lms(self) -> str:
        keys = [key(heading) for heading in self.table.header]
        starts_as_canvas = keys[:2] == ["student", "id"] or keys[:3] == ["lastname", "firstname", "id"]
        if (starts_as_canvas and "section" in keys) or {"id", "sisloginid"}.issubset(keys):
            return "Canvas"
        first_row = next(self.table.rows(), None)
        if first_row and _PARTICIPANT.fullmatch(cell_text(first_row[1][0])):
            return "Moodle"
        if "login" in self.candidates and (
            {"lastaccess", "availability"}.intersection(keys) or any(map(BLACKBOARD_COLUMN.search, self.table.header))
        ):
            return "Blackboard"
        return ""

    def students(self) -> Iterator[tuple[int, list[str], dict[str, str]]]:
        """The line, the cells and the identities by kind of each row that stands for a student."""
        for line, row in self.table.rows():
            if spill := self.table.spills(row):
                raise AnnexamError(spill, "", self.table.source, line)
            person = {kind: text for kind, index in self.columns.items() if (text := cell_text(row[index]))}
            parts = [person.pop(part) for part in ("first", "last") if part in person]
            if len(parts) == 1 and "name" in person and "last" not in self.columns:
                parts.append(person["name"])  # "Vorname" and "Name"
            if len(parts) == 2 or (parts and "name" not in person):
                person["name"] = " ".join(parts)
            if participant := _PARTICIPANT.fullmatch(person.get("moodle", "")):
                person["moodle"] = participant[1]
            if "canvas" in person:
                person["canvas"] = person["canvas"].removesuffix(".0")
            if self._is_student(row, person):
                yield line, row, person

    def _is_student(self, row: list[str], person: dict[str, str]) -> bool:
        if "role" in person and key(person.pop("role")) in _STAFF:
            return False
        if self.lms == "Canvas":
            is_test_student = "sis" not in person and (
                person.get("name") in ("Student, Test", "Test Student")
                or re.fullmatch("[0-9a-f]{40}", person.get("login", ""))
            )
            # The rows of points and of posting policies have no identity.
            return not is_test_student and not person.keys().isdisjoint(("canvas", "sis", "login"))
        return not person.get("login", "").endswith("_previewuser")
