"""Converts errors from tomllib and msgspec to translatable messages."""

import re
import tomllib

import msgspec

from gd_desktop.core.common.messages import Message, Refusal

_SYNTAX_MESSAGES = {
    "Unescaped|Escaped|Invalid hex": Message(
        "A backslash was read as an escape. Put text with maths in single quotes."
    ),
    "Unterminated|Illegal character|Found invalid|Expected [\"']{2}": Message(
        "A quotation is not closed, or holds a character that it cannot."
    ),
    r"Unclosed|Expected '\]": Message("A comma or a closing bracket is missing."),
    "Cannot|Duplicate": Message("A key or a table is given twice."),
    "Invalid value": Message("A value is missing, or text is not in quotes."),
}
_NOT_A_STATEMENT = Message("Each line must be one key = value, or a [table].")
_TYPE_NAMES = {
    "int": Message("a whole number"),
    "float": Message("a number"),
    "str": Message("text in quotes"),
    "bool": Message("true or false"),
    "array": Message("a list in [ ]"),
    "object": Message("a table of keys"),
}


def describe_syntax_error(error: tomllib.TOMLDecodeError, source: str) -> tuple[int, Message]:
    """Return the line number in `source` and the message for `error`."""
    location = re.search(r"\(at line (\d+), column \d+\)$", str(error))
    line_number = int(location[1]) if location else len(source.splitlines())
    messages = (text for pattern, text in _SYNTAX_MESSAGES.items() if re.match(pattern, str(error)))
    return line_number, next(messages, _NOT_A_STATEMENT)


def describe_validation_error(error: msgspec.ValidationError) -> tuple[str, Message]:
    """Return the key path and the message for `error`."""
    error_text, _, location = str(error).partition(" - at `$")
    cause = error.__cause__
    message = cause.message if isinstance(cause, Refusal) else _describe_value_error(error_text)
    return location.strip(".`"), message


def _describe_value_error(error_text: str) -> Message:
    if match := re.match(r"Object missing required field `(.+)`", error_text):
        return Message("The key “{key}” is missing.", key=match[1])
    if match := re.match(r"Invalid enum value '?(.*?)'?$", error_text):
        return Message("“{word}” is not known here.", word=match[1])
    if match := re.match(r"Expected `\w+` (of length )?((?:[<>]=? )?\d+)", error_text):
        limit = match[2].replace("<=", "≤").replace(">=", "≥")
        if match[1]:
            return Message("The number of entries must be {limit}.", limit=limit)
        return Message("The number must be {limit}.", limit=limit)
    match = re.match(r"Expected `([^`]+)`, got", error_text)
    types = match[1].split(" | ") if match else ()
    type_names = [_TYPE_NAMES[name] for name in types if name in _TYPE_NAMES]
    if not type_names:
        return Message("This value is not allowed here.")
    expected = type_names[0]
    for type_name in type_names[1:]:
        expected = Message("{one} or {other}", one=expected, other=type_name)
    return Message("This must be {kind}.", kind=expected)
