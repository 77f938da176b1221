"""Format 1, field for field. Every field name is a key in users' files, so none may be renamed."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

VERSION = 1
CHUNK_ROW_COUNT = 65_536

Number = float | Literal["nan", "inf", "-inf"]
"""JSON has no literal for a non-finite number, which an invalid experiment may contain."""
Count = Annotated[int, Meta(ge=0, le=10**9)]
Option = bool | int | float | str | list[Number]


class Heading(Struct):
    """The fields that every format version shares."""

    format: Literal["gd-desktop"]
    version: Annotated[int, Meta(ge=1)]


class _StrictStruct(Struct, forbid_unknown_fields=True):
    """Rejects unknown fields, since ignoring one could silently change the run."""


class Cells(_StrictStruct, tag_field="stored", tag="cells"):
    name: str
    labels: list[str]
    cells: list[float | str | None]


class Packed(_StrictStruct, tag_field="stored", tag="packed"):
    """Each of `pieces` is up to `CHUNK_ROW_COUNT` little-endian doubles, compressed by zlib."""

    name: str
    labels: list[str]
    pieces: list[bytes]


class Generated(_StrictStruct):
    name: str
    size: Annotated[int, Meta(ge=2, le=2_000_000)]
    noise: Annotated[float, Meta(ge=0, le=1)]
    seed: Annotated[int, Meta(ge=0, lt=2**32)]


class Table(_StrictStruct, omit_defaults=True):
    name: str
    sheet: str | None
    notes: list[str]
    rows: Count
    columns: list[Cells | Packed]
    generated: Generated | None = None


class Model(_StrictStruct):
    name: str | None
    loss: str
    standardize: bool
    intercept: bool
    hidden: tuple[int, ...]
    activation: str
    held_out: Number


class Data(_StrictStruct):
    target: str | None
    features: tuple[str, ...] | None
    model: Model
    table: Table


class Change(_StrictStruct):
    step: Count
    lr: float | None
    batch: int | None


class Run(_StrictStruct):
    method: str
    lr: float | None
    settings: dict[str, float]
    batch: int | None
    schedule: str
    changes: list[Change]


class Terms(_StrictStruct):
    eps: float
    steps: int
    epochs: int | None
    ascend: bool
    seed: int
    shuffle: bool


class View(_StrictStruct):
    stage: str
    chart: str
    selected: int
    detail: bool
    digits: Annotated[int, Meta(ge=1, le=17)]
    region: Annotated[tuple[float, ...], Meta(max_length=4)]
    options: dict[str, Option]


class Document(Heading, forbid_unknown_fields=True):
    runs: list[Run]
    start: list[Number] | None
    terms: Terms
    start_is_inherited: bool
    supplied_lrs: list[float]
    view: View
    step: Count
    problem: str | Data
