"""One module for each job that a command or the Python API does."""
