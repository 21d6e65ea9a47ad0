"""Files from instructors, students and learning platforms, read into plain objects."""
