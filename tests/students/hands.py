"""Ways of doing the arithmetic. A student's method is written once, and worked with any of these hands."""

from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal

import numpy as np

HABITS = ["full", "round", "truncate", "round-steps", "truncate-steps", "extra-digit", "mixed"]
# A "net" is worked from the givens, as a net input is, and an "output" or a "loss" from other answers.
ROLES = ("net", "output", "loss", "delta", "weight", "design")


@dataclass
class Box:
    """What the sheet shows about an answer before any arithmetic is done."""

    role: str  # One of ROLES, or "decision".
    near: object = None  # The given that is closest to hand: a net input's bias, or the old weight.
    target: object = None  # What the unit should give.
    options: tuple = ()


class Hand:
    """One student's way with decimals. `written` collects their answers. At `slip_at` they miscopy, and carry on."""

    program_type = np.float64

    def __init__(self, habit, random, slip_at=(), places=4):
        self.habit, self.random, self.slip_at = habit, random, slip_at
        self.last_place = Decimal(10) ** -places
        self.written, self.boxes = {}, {}

    def number(self, value):
        return Decimal(str(value))

    def part(self, value):
        """A product or an exponential inside a step."""
        return value if self.habit.endswith("steps") else self.whole(value)

    def whole(self, value):
        habit = self.habit.removesuffix("-steps")
        if habit == "mixed":
            habit = self.random.choice(["full", "round", "truncate", "even", "extra-digit"])
        if habit == "full":
            return value
        rule = {"truncate": ROUND_DOWN, "even": ROUND_HALF_EVEN}.get(habit, ROUND_HALF_UP)
        return value.quantize(self.last_place / 10 if habit == "extra-digit" else self.last_place, rule)

    def times(self, *factors):
        """Two at a time, in no particular order."""
        factors = list(factors)
        while len(factors) > 1:
            self.random.shuffle(factors)
            factors.append(self.part(factors.pop() * factors.pop()))
        return factors[0]

    def dot(self, pairs):
        return sum(self.times(left, right) for left, right in pairs)

    def either(self, *routes):
        """Takes one of several right ways to a value."""
        return self.random.choice(routes)()

    def exp(self, x):
        """Some type in e itself, rounded."""
        return self.part(Decimal(1).exp()) ** x if self.random.random() < 0.2 else x.exp()

    def ln(self, x):
        return x.ln()

    def sqrt(self, x):
        return x.sqrt()

    def sigmoid(self, x):
        if self.random.random() < 0.7:
            return 1 / (1 + self.part(self.exp(-x)))
        power = self.part(x.exp())
        return power / (1 + power)

    def sign(self, value):
        return (value > 0) - (value < 0)

    def text(self, value):
        return str(value.quantize(self.last_place, ROUND_DOWN if self.habit.startswith("truncate") else ROUND_HALF_UP))

    def write(self, name, value, low=None, high=None, box=None):
        """Returns the value that the student goes on with. `low` and `high` bound what they would believe."""
        value = self.whole(self.number(value))
        if name in self.slip_at:
            value = self._miscopy(value.quantize(self.last_place), low, high)
        self.written[name], self.boxes[name] = self.text(value), box
        return value

    def decide(self, name, choice, options, target=None):
        """An answer that is one of a few, such as a threshold unit's output or a word."""
        self.written[name], self.boxes[name] = str(choice), Box("decision", target=target, options=tuple(options))
        return choice

    def _miscopy(self, value, low, high):
        """A significant digit wrong, two of them exchanged, or up to 30% out. The result is a possible value."""
        if not _within(value, low, high):  # An earlier slip has already made it impossible.
            low = high = None
        while True:
            text, digits = _significant_digits(value)
            how, place = self.random.random(), self.random.choice(digits)
            if how < 0.5:
                text[place] = self.random.choice("0123456789")
            elif how < 0.7 and place + 1 in digits:
                text[place], text[place + 1] = text[place + 1], text[place]
            wrong = Decimal("".join(text))
            if how >= 0.7:
                wrong = (value * Decimal(self.random.uniform(0.7, 1.3))).quantize(value.normalize())
            if _believable(wrong, value, low, high):
                return wrong


def _significant_digits(value):
    """The value's characters, and the places of its digits from the first that is not 0."""
    text = list(format(value.normalize(), "f"))
    first = next((place for place, character in enumerate(text) if character in "123456789"), 0)
    return text, [place for place, character in enumerate(text) if character.isdigit() and place >= first]


def _within(value, low, high):
    return (low is None or value > low) and (high is None or value < high)


def _believable(wrong, value, low, high):
    return wrong not in (value, 0) and _within(wrong, low, high)


class Slipping(Hand):
    """Gets one digit or the sign wrong at `slip_at`, and carries on from it."""

    def _miscopy(self, value, low, high):
        for _ in range(100):
            text, digits = _significant_digits(value)
            text[self.random.choice(digits)] = self.random.choice("0123456789")
            wrong = -value if self.random.random() < 0.25 else Decimal("".join(text))
            if _believable(wrong, value, low, high):
                return wrong
        return value


class Calculator(Hand):
    """Keeps every digit while working, and rounds only the answers."""

    def __init__(self, random, places):
        super().__init__("full", random, places=places)


class SignificantFigures(Calculator):
    """Gives as many significant figures as the sheet asks for decimals."""

    def text(self, value):
        """Nobody rounds a count."""
        return str(int(value)) if value == int(value) else f"{float(value):.{-self.last_place.adjusted()}g}"


class ShortE(Calculator):
    """Takes e to be 2.718."""

    def exp(self, x):
        return Decimal("2.718") ** x

    def sigmoid(self, x):
        return 1 / (1 + self.exp(-x))


class Float32(Calculator):
    """Works in NumPy's single precision, and pastes what it prints."""

    program_type = np.float32
    number, exp, ln, sqrt = map(staticmethod, (np.float32, np.exp, np.log, np.sqrt))
    sigmoid = ShortE.sigmoid

    def sign(self, value):
        """Anyone who sees 1.4901161e-08 knows that it stands for 0."""
        return super().sign(round(float(value), 5))

    def text(self, value):
        return repr(value).removeprefix("np.float32(").removesuffix(")")
