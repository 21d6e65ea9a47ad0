"""A problem that an instructor states in full in its file: givens, steps as formulas, and wrong rules."""

from annexam.kinds.formula.kind import Formula

__all__ = ["Formula"]
