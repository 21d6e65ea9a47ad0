"""Tolerances, follow-through, diagnosis and screening, for any calculation. No I/O."""
