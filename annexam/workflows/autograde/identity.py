"""Which variant belongs to a Gradescope user, whether or not the roster has them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from annexam.course.key import Key, Record
from annexam.course.student import Student, fold
from annexam.readers.answers import AnswerFile
from annexam.readers.directory import Directory
from annexam.readers.gradescope import User
from annexam.readers.upload import carries_code

# Who sent an instructor's test run that names nobody.
_NOBODY = "test-run"


class Senders:
    """The student or group that sent a submission. A group is in the order of its emails."""

    def __init__(self, key: Key, users: Sequence[User]) -> None:
        self._key = key
        self._users = sorted(users, key=lambda user: fold(user.email or "")) or [User()]
        self._directory = Directory([record.student for record in key.records])
        self.is_group = len(self._users) > 1

    def record(self) -> Record:
        """The sheet to show."""
        return self._current(self._users[0])

    def record_for(self, file: AnswerFile) -> Record | None:
        """The sheet that a file answers. Its code only picks among the senders' own; it cannot name anyone else's."""
        if not file.code:
            return None if self.is_group else self.record()
        return next((record for record in self._own_records() if carries_code(file, record.code)), None)

    def is_on_roster(self, record: Record) -> bool:
        return record in self._key.records

    def _own_records(self) -> Iterator[Record]:
        yield from map(self._current, self._users)
        # Sheets that they may have been shown before the roster had them under another id.
        for user in self._users:
            for student_id in self._ids(user):
                if fold(student_id) not in self._directory.ids:
                    yield self._enrolled(user, student_id)

    def _current(self, user: User) -> Record:
        if student_id := self._directory.find(user.email or "") or self._directory.find(str(user.sid or "")):
            return next(record for record in self._key.records if record.student.id == student_id)
        # The part before the @ may be another student's id, at another domain.
        unused = (each for each in self._ids(user) if fold(each) not in self._directory.ids)
        return self._enrolled(user, next(unused, _NOBODY))

    def _ids(self, user: User) -> list[str]:
        """The ids that a roster could give this user. The first is of the kind that this roster's ids are."""
        email, number = (user.email or "").strip(), str(user.sid or "").strip()
        login = email.partition("@")[0]
        sample = [record.student for record in self._key.records[:100]]
        if 2 * sum("@" in student.id for student in sample) > len(sample):
            ids = [email, number, login]
        elif 2 * sum(fold(student.email).startswith(f"{fold(student.id)}@") for student in sample) > len(sample):
            ids = [login, number, email]
        else:
            ids = [number, email, login]
        return list(dict.fromkeys(filter(None, ids)))

    def _enrolled(self, user: User, student_id: str) -> Record:
        """What `generate` would draw if this student alone were added to the roster."""
        key = Key(self._key.assignment, self._key.secret, list(self._key.records))
        key.enrol([Student(student_id, user.name or "", user.email or "")])
        return next(record for record in reversed(key.records) if fold(record.student.id) == fold(student_id))
