"""Format 2, field for field. Every field name is a key in users' files, so none may be renamed.

The structs that did not change are those of format 1.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from gd_desktop.document.storage.format_1 import Count, Data, Heading, Number, Run, Terms, View

VERSION = 2

PhaseName = Literal["position", "slope", "test", "move"]
PositiveFloat = Annotated[float, Meta(gt=0)]


class Origin(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A setting that an example or a lesson supplied, or a start from an earlier problem."""

    setting: str
    source: Literal["user", "example"]
    run: Annotated[int, Meta(ge=0)] | None = None
    name: str | None = None
    inherited: bool = False


class Selection(Struct, forbid_unknown_fields=True):
    target: str
    features: list[str]
    model: str


class Automatic(Struct, forbid_unknown_fields=True):
    """The values that the app used for the settings that are automatic."""

    lrs: list[PositiveFloat | None]
    start: list[Number] | None
    selection: Selection | None


class Document(Heading, forbid_unknown_fields=True):
    runs: list[Run]
    start: list[Number] | None
    terms: Terms
    automatic: Automatic | None
    origins: list[Origin]
    view: View
    viewports: dict[str, tuple[float, float, float, float]]
    step: Count
    phase: PhaseName
    problem: str | Data
