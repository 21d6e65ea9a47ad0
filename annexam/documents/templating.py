"""The Jinja2 templates of one format. Whatever a template prints is escaped for that format, unless it is Markup."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from annexam.documents.dialect import Dialect
from annexam.errors import AnnexamError

# Jinja's own delimiters are everyday TeX.
_TEX_DELIMITERS: dict[str, Any] = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


class Templates:
    """The files of `folder` override those that come with annexam, which stay within reach as `annexam/NAME`."""

    def __init__(self, dialect: Dialect, folder: Path | None = None) -> None:
        if folder is not None and not folder.is_dir():
            raise AnnexamError("There is no such folder of templates.", "Check its path.", folder)
        own = jinja2.FileSystemLoader(str(resources.files("annexam.templates")))
        theirs = [jinja2.FileSystemLoader(folder, encoding="utf-8-sig")] if folder else []
        escaped = lru_cache(maxsize=1024)(lambda text: Markup(dialect.text(text)))
        self._extension = dialect.extension
        self._folder = folder
        self.environment = (SandboxedEnvironment if folder else jinja2.Environment)(
            loader=jinja2.ChoiceLoader([*theirs, own, jinja2.PrefixLoader({"annexam": own})]),
            autoescape=True,
            finalize=lambda value: value if isinstance(value, Markup) else escaped(str(value)),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            **(_TEX_DELIMITERS if dialect.extension == "tex" else {}),
        )
        self.environment.filters["reused"] = lambda markup: Markup(dialect.reused(str(markup)))

    def render(self, name: str, context: dict[str, Any]) -> str:
        """The template `NAME.EXTENSION.j2`, filled in."""
        with self._reporting():
            return self._template(name).render(context)

    def block(self, macro: str, *arguments: object) -> Markup:
        """What a macro of the `blocks` template prints."""
        with self._reporting():
            try:
                return Markup(self.setting(macro)(*arguments))
            except Exception:
                self.environment.handle_exception()  # raises it again, with the template's own line numbers

    def setting(self, name: str) -> Any:
        """A macro or variable of the `blocks` template. One that an instructor's file leaves out is annexam's own."""
        with self._reporting():
            found = getattr(self._template("blocks").module, name, None)
            return getattr(self._template("annexam/blocks").module, name) if found is None else found

    def _template(self, name: str) -> jinja2.Template:
        return self.environment.get_template(f"{name}.{self._extension}.j2")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except AnnexamError:
            raise
        except Exception as error:  # a template is a program, and can raise anything
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".j2")]
            file, line = (frames[-1].filename, frames[-1].lineno) if frames else (self._folder, None)
            cause = f"The template failed: {_explained(error).rstrip('.')}."
            raise AnnexamError(cause, "docs/templates.md lists what a template can use.", file, line) from None


def _explained(error: Exception) -> str:
    """Some errors say no more than the name that was not found."""
    if isinstance(error, jinja2.TemplateNotFound):
        return f"there is no template {error.name}"
    if isinstance(error, KeyError):
        return f"there is no key {error}"
    return str(error) or type(error).__name__
