"""Splits a formula into statements, and parses the heading of each, as in `f(x, y) = …`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gd_desktop.core.formula.builtin_functions import FUNCTIONS
from gd_desktop.core.formula.errors import FormulaError, make_constraint_error
from gd_desktop.core.formula.identifiers import WORD, get_canonical_name
from gd_desktop.core.formula.pasted_text import PreparedText

_NAME = r"\\(?:text|mathrm|operatorname)\{\w+\}|\\?[^\W\d](?:\{[\w, ]*\}|\w)*+"
_PARAMETERS = r"(?:\((?P<parameters>[^()]*)\)\s*+)?"
_HEADING = re.compile(
    rf"\s*+(?P<name>{_NAME})(?:'++|(?P<star>\^\*|\^\{{\*\}}))?\s*+{_PARAMETERS}&?\s*:?=(?!=)"
)
_PYTHON_HEADING = re.compile(
    r"\s*+(?:def\s+(?P<name>\w+)\s*\((?P<parameters>[^()]*)\)\s*(?:->[\w. ]+)?"
    r"|lambda\s+(?P<arguments>[\w, ]+)):(?!=)"
)
_MINIMIZE = re.compile(
    r"\s*+(?:\\?arg\s*)?(?P<command>\\)?(?P<sense>min|max)(?:imi[sz]e)?"
    r"(?:_(?:\{(?P<braced>(?:[^{}]|\{\w*\})*)\}|(?P<bare>[^\W_]+)"
    r"(?(command)|(?=\s+[^-+*/^\s]|[(\\|‖])))"
    r"|(?:(?<=imi[sz]e)\s|\s+(?=[\w\\|‖])))"
)
_MEMBERSHIP = re.compile(
    r"\s*(?P<names>[\w\\, ]+?)\s*(?:\\in|∈)\s*R(?:\^[({]?(?P<length>[0-9]{1,9}|[a-z])[)}]?)?\s*"
)
_RETURN = re.compile(r"\s*return\b")
_CONSTRAINT = re.compile(r"\bs\.\s?t\b\.?|\bsubject\s+to\b|\bsuch that\b|제약\s*조건|\(단,")
_DERIVATIVE = re.compile(
    r"\\frac\{d[a-zA-Z]?\}\{d[a-z]\}|\bd[a-zA-Z]?/d[a-z]\b|\\nabla|\\partial|[∇∂]"
)
_BOUNDARY = re.compile(
    r"(?P<open>[(\[{]|\\begin)|(?P<close>[)\]}]|\\end)|[;\n⏎]|(?P<weak>,?\s(?:where|with|and)\s|,|단,)"
)
_REDEFINABLE_FUNCTIONS = ("sigmoid", "softplus", "relu", "mean", "norm")


@dataclass
class Statement:
    """`start` and `end` delimit the body in the normalized text."""

    start: int
    end: int
    names: list[str] = field(default_factory=list)  # several in z = f(x, y) = …
    parameters: list[str] = field(default_factory=list)
    has_locals: bool = False  # a Python def with statements before its return


def split_statements(prepared: PreparedText) -> tuple[list[Statement], dict[str, int]]:
    """Return the statements of `prepared`, and the vector lengths declared as in x ∈ R^3."""
    text, get_span = prepared.masked, prepared.normalized.get_source_span
    if constraint := _CONSTRAINT.search(text):
        raise make_constraint_error().with_span(*get_span(constraint.start(), len(text)))
    if derivative := _DERIVATIVE.search(text):
        error = FormulaError("Type the function, not its derivative. The app differentiates it.")
        raise error.with_span(*get_span(*derivative.span()))
    statements: list[Statement] = []
    lengths: dict[str, int] = {}
    open_definition: Statement | None = None
    for start, end in _iter_spans(text):
        if _parse_membership(text[start:end], lengths):
            continue
        statement = Statement(start, end)
        while _parse_heading(prepared, statement, lengths):
            pass
        if keyword := _RETURN.match(text, statement.start, end):
            if open_definition:
                statement, open_definition = open_definition, None
            statement.start, statement.end = keyword.end(), end
        elif open_definition:
            open_definition.has_locals = True
        if text[statement.start : end].strip():
            statements.append(statement)
        elif text[start:end].lstrip().startswith("def") and not open_definition:
            open_definition = statement
        else:
            error = FormulaError("The formula is empty. Type one, such as x^2.")
            raise error.with_span(*get_span(start, end))
    if open_definition:
        error = FormulaError("The function {name} has no return.", name=open_definition.names[0])
        raise error.with_span(*get_span(0, open_definition.end))
    return statements, lengths


def _iter_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the range of each nonblank statement of `text`."""
    start = depth = 0
    for match in _BOUNDARY.finditer(text):
        if match["open"] or match["close"]:
            depth += 1 if match["open"] else -1
        elif depth == 0 and _is_separator(match, start):
            if text[start : match.start()].strip():
                yield start, start + len(text[start : match.start()].rstrip(", \t\r"))
            start = match.end()
    if text[start:].strip():
        yield start, len(text)


def _is_separator(match: re.Match[str], start: int) -> bool:
    """Return whether `match` ends the statement that begins at `start`."""
    text = match.string
    before, after = text[start : match.start()].strip(), text[match.end() :].lstrip("& \t\r\n")
    if match[0] == ";" or not before:
        return not match["weak"] or (match[0] != "," and bool(_HEADING.match(after)))
    if match["weak"]:
        is_membership = _MEMBERSHIP.fullmatch(re.split("[;\n]", after)[0])
        is_name_list = re.fullmatch(r"[\w\\, ]+|.*lambda [\w, ]+", before)
        return not is_name_list and bool(_HEADING.match(after) or is_membership)
    if before.endswith(","):
        return bool(_HEADING.match(after))
    if before.endswith(tuple("+-*/^=@")) or after.startswith(tuple("+*/^=@")):
        return False
    if after.startswith("-"):  # after a definition, this line is an objective such as -log(h)
        heading = _HEADING.match(before)
        return bool(heading and (not heading["parameters"] or f"{heading['name']}(" in after))
    return True


def _parse_heading(prepared: PreparedText, statement: Statement, lengths: dict[str, int]) -> bool:
    """Move one heading from the body of `statement` to its fields. Return whether there was one."""
    text, span = prepared.masked, (statement.start, statement.end)
    name, parameters = None, None
    if match := _PYTHON_HEADING.match(text, *span):
        name = match["name"]
        parameters = _parse_names(
            re.sub(r":[\w. ]+", "", match["parameters"] or match["arguments"] or "")
        )
    elif match := _HEADING.match(text, *span):
        name, parameters = match["name"], _parse_names(match["parameters"] or "")
        if match["star"]:  # w^* = argmin … names the solution
            name = ""
        if match["parameters"] is not None and name.removeprefix("\\") in FUNCTIONS:
            parameters = parameters if name in _REDEFINABLE_FUNCTIONS else None
    elif match := _MINIMIZE.match(text, *span):
        source_span = prepared.normalized.get_source_span(*match.span())
        if match["sense"] == "max":
            raise FormulaError(
                "To maximize, type only the objective and choose gradient ascent (--ascend)."
            ).with_span(*source_span)
        subscript = match["braced"] or match["bare"] or ""
        parameters = _parse_membership(subscript, lengths) or _parse_names(subscript)
        if parameters is None:
            raise make_constraint_error().with_span(*source_span)
    if not match or parameters is None:
        return False
    if name:
        name = re.sub(r"^\\(?:text|mathrm|operatorname)\{(\w+)\}", r"\1", name)
        statement.names += _parse_names(name) or [name]
    statement.parameters += [name for name in parameters if name not in statement.parameters]
    statement.start = match.end()
    return True


def _parse_names(text: str) -> list[str] | None:
    """Return the canonical names listed in `text`, or None if it is not a list of names."""
    items = re.split(r"[,;](?![^{]*\})", text) if text.strip() else []
    words = [WORD.fullmatch(item.strip().removeprefix("\\")) for item in items]
    return [get_canonical_name(word) for word in words if word] if all(words) else None


def _parse_membership(text: str, lengths: dict[str, int]) -> list[str] | None:
    """Return the names in a `text` such as x ∈ R^3, or None. Record their length in `lengths`."""
    match = _MEMBERSHIP.fullmatch(text) if "R" in text else None
    names = _parse_names(match["names"]) if match else None
    if match and names and match["length"]:
        lengths |= dict.fromkeys(names, int(match["length"]) if match["length"].isdigit() else 0)
    return names
