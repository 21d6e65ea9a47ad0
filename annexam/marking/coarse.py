"""Answers that are right but for having too few decimals."""

from __future__ import annotations

import numpy as np

from annexam.calculation.floats import Mask, ends_within
from annexam.marking.bounds import Bounds, rounded, stacked
from annexam.marking.follow import OwnWork
from annexam.marking.verdicts import Answers


def without_padding(answers: Answers, inexact: Mask) -> Answers:
    """Whoever ends four or more unending values in zeros, and none otherwise, worked to fewer decimals than typed."""
    telling = inexact & ~np.isnan(answers.values)
    decimals = answers.decimals
    for places in range(int(min(decimals.max(), 10)) - 1, 1, -1):
        padded = (telling.sum(axis=0) >= 4) & (ends_within(answers.values, places) | ~telling).all(axis=0)
        decimals = np.where(padded, np.minimum(decimals, places), decimals)
    return Answers(answers.values, decimals, answers.unreadable)


def right_but_coarse(work: OwnWork, key: Bounds, answers: Answers, short: Mask, may_follow: Mask) -> Mask:
    """Whether an answer is what the right method gives when it is written, or all worked, to its few decimals."""
    holds = work.rounding.holds
    scale = answers.typed_scale(work.rounding.decimals)
    follows = holds(rounded(stacked(work.calculation, work.expected), scale), answers.values)
    # Working to one decimal can lead almost anywhere, so it is not followed.
    for decimals in range(2, work.rounding.decimals):
        typed = short & ~follows & (answers.decimals == decimals)
        students = typed.any(axis=0)
        if students.any():
            rules = {name: step.formula for name, step in work.calculation.steps.items()}
            reached = np.stack(list(work.of(students, decimals).reworked(rules).values()), axis=1)
            follows[:, students] |= typed[:, students] & holds(reached, answers.values[:, students])
    return np.asarray(short & (holds(rounded(key, scale), answers.values) | (follows & may_follow)))


def is_a_given(work: OwnWork, key: dict[str, Bounds]) -> Mask:
    """Whether each answer equals a given that its step starts from."""
    calculation = work.calculation
    behind = {given: {given} for given in calculation.givens}
    equal = []
    for name, step in calculation.steps.items():
        used = {given for source in step.inputs for given in behind.get(source, ())}
        if name in work.written:
            answer = work.written[name]
            equal.append(
                np.any([np.isnan(answer), *(work.rounding.holds(key[given], answer) for given in used)], axis=0)
            )
        else:
            behind[name] = used
    return np.array(equal)
