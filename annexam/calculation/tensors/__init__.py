"""Formulas over vectors and matrices, and their gradients. They are lowered to scalar steps, so marking stays scalar.

`core` has the formulas and what an operation must say about itself, `library` the functions, and `steps` the builder.
"""
