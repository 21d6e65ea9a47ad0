"""The `picture` setting of a problem file."""

from __future__ import annotations

from pathlib import Path

import msgspec

from annexam.calculation.outline import Picture
from annexam.errors import AnnexamError


class PictureFile(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """`alt` says what the picture shows, for those who cannot see it. `width` is a share of the text's width."""

    file: str
    alt: str
    width: float | None = None

    def read(self, folder: Path) -> Picture:
        """`folder` is that of the file that names the picture."""
        from annexam.kinds import pictures

        path = folder / self.file
        try:
            if not path.is_file():
                raise AnnexamError("There is no such file.", "Give its path from the folder of the file that names it.")
            with path.open("rb") as file:
                return pictures.picture(file.read(pictures.MOST_BYTES + 1), self.alt, self.width)
        except AnnexamError as error:
            raise AnnexamError(f"picture {self.file:.200}: {error.cause}", error.mend) from None
        except OSError as error:
            cause = f"picture {self.file:.200}: It cannot be read: {error.strerror}."
            raise AnnexamError(cause, "Check its name and its permissions.") from None
