"""Files for instructors and learning platforms."""
