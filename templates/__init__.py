"""Jinja2 templates and the assets that pages embed."""
