"""Updates the Korean catalog from the source, compiles it, and lists untranslated messages."""

import ast
import tomllib
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parents[1]
PO = ROOT / "resources" / "locale" / "ko" / "LC_MESSAGES" / "gd_desktop.po"
# The callables that mark translatable text, and how many of their leading arguments are text.
_MESSAGE_ARGUMENT_COUNTS = {
    "tr": 1,
    "Message": 1,
    "Refusal": 1,
    "FormulaError": 1,
    "UndefinedConstantError": 1,
    "create_plural_message": 2,
}
_HEADER = "# The Korean of GD Desktop. It is model-written."


def messages_in_source():
    """Return the files that use each English message, by message."""
    messages = {}
    for path in sorted((ROOT / "gd_desktop").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):  # Babel cannot see into f-strings
            callee = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
            if count := _MESSAGE_ARGUMENT_COUNTS.get(callee):
                texts = [arg.value for arg in node.args[:count] if isinstance(arg, ast.Constant)]
                if len(texts) == count:
                    name = path.relative_to(ROOT / "gd_desktop").as_posix()
                    messages.setdefault(texts[0] if count == 1 else tuple(texts), set()).add(name)
    for path in sorted((ROOT / "resources" / "examples").glob("*.toml")):
        example = tomllib.loads(path.read_text("utf-8"))
        for key in ("title", "summary"):
            messages.setdefault(example[key], set()).add(f"examples/{path.name}")
    return messages


def main():
    old_catalog = Catalog()
    if PO.exists():
        with PO.open("rb") as file:
            old_catalog = read_po(file)
    catalog = Catalog(
        "ko",
        project="GD Desktop",
        header_comment=_HEADER,
        fuzzy=False,
        msgid_bugs_address="none",
        last_translator="model-written",
        language_team="none",
        creation_date=old_catalog.creation_date,
        revision_date=old_catalog.creation_date,
    )
    for message, files in messages_in_source().items():
        old_entry = old_catalog.get(message)
        empty = ("",) if isinstance(message, tuple) else ""
        entry = catalog.add(
            message,
            old_entry.string if old_entry and old_entry.id == message else empty,
            [(name, None) for name in sorted(files)[:2]],
        )
        entry.flags.clear()
        if entry.string in ("", ("",)):
            print("untranslated:", message)
    with PO.open("wb") as file:
        write_po(file, catalog, width=0)
    with PO.with_suffix(".mo").open("wb") as file:
        write_mo(file, catalog)


if __name__ == "__main__":
    main()
