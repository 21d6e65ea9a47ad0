"""A problem as givens and named steps, and the ways to evaluate it. No I/O."""
