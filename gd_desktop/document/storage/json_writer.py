"""Writes indented JSON in chunks, so that no single call holds the GIL for long."""

import json
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

import msgspec

from gd_desktop.document.io.atomic_write import write_atomically


def write_json(value: msgspec.Struct, path: Path) -> None:
    tree = msgspec.to_builtins(value, builtin_types=[bytes], enc_hook=lambda number: number.item())
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="replace", newline="\n") as file,
    ):
        file.writelines(_iter_chunks(tree, "\n"))
        file.write("\n")


def _iter_chunks(value: object, line_prefix: str) -> Iterator[str]:
    """Yield `value` as JSON: one line per field, and one line per list of scalars."""
    if isinstance(value, dict) and value:
        brackets, entries = "{}", [(f"{_format_inline(key)}: ", value[key]) for key in value]
    elif isinstance(value, list) and value and isinstance(value[0], dict | bytes):
        brackets, entries = "[]", [("", item) for item in value]
    else:
        yield _format_inline(value)
        return
    for index, (label, item) in enumerate(entries):
        yield f"{',' if index else brackets[0]}{line_prefix}  {label}"
        yield from _iter_chunks(item, line_prefix + "  ")
    yield line_prefix + brackets[1]


def _format_inline(value: object) -> str:
    if isinstance(value, bytes):
        return f'"{b64encode(value).decode()}"'
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
