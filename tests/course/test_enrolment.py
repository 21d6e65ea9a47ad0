import pytest

from annexam.course.enrolment import match_roster
from annexam.course.student import Student
from annexam.errors import AnnexamError

ADA, BO = Student("00123", "Ada", "ada@example.edu"), Student("s2", "Bo", "bo@example.edu")


@pytest.mark.parametrize(
    ("old", "row"),
    [
        (ADA, Student("123", "Ada", "ADA@example.edu")),
        (ADA, Student("ada@example.edu", email="ada@example.edu")),
        (ADA, Student("ada@example.edu")),
        (Student("cw", aliases={"canvas": "4025"}), Student("S5", aliases={"canvas": "4025", "sis": "S5"})),
        (Student("S5"), Student("cw", aliases={"login": "cw", "sis": "S5"})),
    ],
)
def test_a_known_person_keeps_their_id_and_gains_an_alias(old, row):
    enrolment = match_roster([BO, old], [row, BO])
    assert (enrolment.new, enrolment.ids) == ([], [old.id, "s2"])
    assert row.id in enrolment.known[1].aliases.values()
    assert match_roster(enrolment.known, [row, BO]) == enrolment
    assert match_roster(enrolment.known, [Student(row.id)]).ids == [old.id]


@pytest.mark.parametrize(
    ("old", "row"),
    [
        (ADA, Student("123", "Ada")),
        (Student("a", aliases={"moodle": "7"}), Student("b", aliases={"moodle": "7"})),
        (Student("a", aliases={"canvas": "7"}), Student("7")),
        (Student("a", email="none", aliases={"sis": "-"}), Student("b", email="none", aliases={"sis": "-"})),
        (Student("a", "Ada", "ada@example.edu", {"login": "7"}), Student("7", "Cy", "cy@example.edu")),
    ],
)
def test_a_likeness_by_chance_is_another_person(old, row):
    assert match_roster([old], [row]).new == [row]


def test_an_address_that_many_share_is_nobodys():
    first, second, third = (Student(id, email="office@example.edu") for id in "abc")
    assert match_roster([first, second], [first, second, third]).new == [third]
    with pytest.raises(AnnexamError, match="two students of the release: a, by its email, and b"):
        match_roster([first, second], [third])


def test_swapped_emails_can_be_corrected():
    corrected = [Student(ADA.id, "Ada", BO.email), Student(BO.id, "Bo", ADA.email)]
    assert match_roster([ADA, BO], corrected).known == corrected


@pytest.mark.parametrize(
    ("roster", "message"),
    [
        ([ADA, Student("123", "A.", ADA.email)], r"rows of 00123 \(Ada\) and 123 \(A.\) are both 00123.*Remove one"),
        ([Student("s2", "Ada", ADA.email)], r"s2 \(Bo\), by its id, and 00123 \(Ada\), by its email"),
        ([Student("s2", "Ada", aliases={"moodle": "s2"})], "is Ada here and Bo in the release"),
    ],
)
def test_a_doubtful_roster_is_refused(roster, message):
    with pytest.raises(AnnexamError, match=message):
        match_roster([ADA, BO], roster)
