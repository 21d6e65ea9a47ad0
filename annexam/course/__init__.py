"""Assignments, the bank, students, their variants and the key."""
