"""Sheets, solutions, feedback and reports, described once and rendered through templates."""
