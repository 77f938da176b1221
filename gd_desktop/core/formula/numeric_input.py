"""Parses the text of numeric fields and options. A number may be a constant formula, as in 1/4."""

import math
import re
from collections.abc import Iterator, Sequence

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.core.formula.identifiers import WORD, get_canonical_name, to_greek
from gd_desktop.core.formula.unicode_normalization import normalize_text


def parse_number(text: str, name: Message | str) -> float:
    """Return the finite value of `text`. Errors mention `name`."""
    value = _parse_literal(text)
    if value is None and not re.search(r"[0-9.]e\s*$|[=;]", text):  # 1e is an unfinished 1e-3
        from gd_desktop.core.formula.formula import evaluate_constant  # a literal needs no parser

        try:
            value = evaluate_constant(text)
        except Refusal:
            value = None
    if value is None or not math.isfinite(value):
        raise Refusal("{name} must be a number, not “{text}”.", name=name, text=text[:40])
    return value


def parse_int(text: str, name: Message | str) -> int:
    """Return the integer in `text`, such as 10000, 10,000 or 1e4. Errors mention `name`."""
    value = parse_number(re.sub(r",(?=\d{3}(\D|$))", "", text), name)
    if value % 1:
        raise Refusal("{name} must be a whole number, not “{text}”.", name=name, text=text[:40])
    return int(value)


def parse_vector(text: str, name: Message | str) -> tuple[float, ...]:
    """Return the numbers in `text`, such as 1,2 or (1/2, pi) or [1 2]. Errors mention `name`."""
    tokens = re.split(r"\s*[,;]\s*|\s+", text.strip("()[] \t\r\n"))
    if any(_parse_literal(token) is None for token in tokens):
        tokens = _split_items(text)
    return tuple(parse_number(token, name) for token in tokens)


def parse_named_vector(
    text: str, name: Message | str, variables: Sequence[str], labels: Sequence[str] = ()
) -> tuple[float, ...]:
    """Return the values in a `text` such as y=2, x=1, in the order of `variables`.

    `labels` are the displayed names of `variables`, which are accepted too. Errors mention `name`.
    """
    indices = {_get_key(key): i for names in (labels, variables) for i, key in enumerate(names)}
    values: dict[int, float] = {}
    for item in _split_items(text):
        key, _, value = (part.strip() for part in item.rpartition("="))
        index = variables.index(key) if key in variables else indices.get(_get_key(key))
        if index is None or index in values:
            break
        values[index] = parse_number(value, name)
    else:
        if len(values) == len(variables):
            return tuple(values[index] for index in range(len(variables)))
    raise Refusal(
        "{name} must name each of {variables} once, got “{text}”.",
        name=name,
        variables=", ".join((labels or variables)[:50]),
        text=text[:80],
    )


def _parse_literal(text: str) -> float | None:
    try:
        return float(normalize_text(text).text)
    except ValueError:
        return None


def _get_key(name: str) -> str:
    """Return one spelling for θ₀, theta_0 and theta0."""
    name = normalize_text(name).text
    return to_greek(get_canonical_name(word) if (word := WORD.fullmatch(name)) else name)


def _split_items(text: str) -> list[str]:
    """Return the items of `text`, without the brackets around the whole list."""
    text = normalize_text(text).text.strip()
    depths = list(_iter_depths(text))
    if len(text) > 2 and text[0] in "([" and all(depths[:-1]) and not depths[-1]:
        text, depths = text[1:-1], [depth - 1 for depth in depths[1:-1]]
    ends = [index for index, depth in enumerate(depths) if not depth and text[index] in ",;"]
    bounds = zip([-1, *ends], [*ends, len(text)], strict=True)
    return [text[start + 1 : end].strip() for start, end in bounds]


def _iter_depths(text: str) -> Iterator[int]:
    """Yield the number of open brackets after each character of `text`."""
    depth = 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        yield depth
