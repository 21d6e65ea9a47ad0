"""The plain students, marked as `annexam grade` would mark them. The tests and the marking benchmark share this."""

import random
from collections import Counter

import numpy as np
from helpers import sample_key
from plain_students import HABITS, work

from annexam.marking.verdicts import NONE, SLIPS, Verdict, nameable
from annexam.readers.answers import AnswerFile
from annexam.workflows.mark_class import MarkedClass


class Trial:
    def __init__(self, use, variants):
        self.use, self.key = use, sample_key(use, variants)
        self.calculation = self.key.assignment.questions[0].pool[0].calculation
        self.givens = [self.key.sheet(record).parts[0].givens for record in self.key.records]
        self.random = random.Random(1)

    def work(self, mistake=None, habits=HABITS, slips=None):
        slips = slips or [None] * len(self.givens)
        return [
            work(self.use, givens, habits[n % len(habits)], self.random, mistake, slips[n])
            for n, givens in enumerate(self.givens)
        ]

    def mark(self, written):
        files = [AnswerFile(answers={f"q1.{name}": text for name, text in each.items()}) for each in written]
        return MarkedClass(self.key, self.key.records, files).cohorts[0]

    def methods_named(self, marks):
        ids = [mistake.id for mistake in nameable(self.calculation)]
        return [
            {ids[i] for i in column if i != NONE} - {slip.id for slip in SLIPS} for column in marks.mistake.T.tolist()
        ]

    def honest_who_lose(self):
        return int((self.mark(self.work()).marks.verdict != Verdict.CORRECT).any(axis=0).sum())

    def mistaken(self, mistake):
        """How many lose marks, and how many are told of their mistakes and of no others."""
        marks = self.mark(self.work(mistake)).marks
        made = mistake if isinstance(mistake, set) else {mistake}
        caught = int((marks.verdict == Verdict.WRONG).any(axis=0).sum())
        return caught, sum(names == made for names in self.methods_named(marks))

    def slipping(self):
        """How many slips leave the tolerance, how many of those cost only their step, and get a method's name."""
        places = [name for name in self.calculation.asked if not self.calculation.steps[name].whole]
        slips = [self.random.choice(places) for _ in self.givens]
        marks = self.mark(self.work(slips=slips)).marks
        own = np.array(self.calculation.asked)[:, None] == np.array(slips)
        lost = marks.verdict > Verdict.FOLLOW_THROUGH
        counts = Counter()
        for slipped, spread, names in zip(
            (lost & own).any(axis=0), (lost & ~own).any(axis=0), self.methods_named(marks), strict=True
        ):
            counts.update(
                slips=int(slipped), contained=int(slipped and not spread), misnamed=int(slipped and bool(names))
            )
        return counts["slips"], counts["contained"], counts["misnamed"]
