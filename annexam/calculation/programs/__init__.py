"""The steps of a problem file as a program: their keys, their loops and their roles, added to a calculation in turn."""
