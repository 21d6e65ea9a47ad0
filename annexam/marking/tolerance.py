"""A tolerance that an instructor sets, in place of the derived one."""

from __future__ import annotations

from typing import Annotated

import msgspec

_Size = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Tolerance(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`relative` is a fraction of the key, so 0.01 is 1%. Where both are set, the wider one counts."""

    absolute: _Size = 0.0
    relative: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0
