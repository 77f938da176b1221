"""Parses one cell as a number, a number with a unit, text or a missing value."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

# Only workbook cells are floats. Text cells have no surrounding whitespace.
Cell = str | float
DecimalMark = Literal[".", ","]

DASHES = frozenset("-–—−")
MISSING_MARKERS = DASHES.union(
    {"", "?", "--", ".", "..", "...", "…", "na", "n/a", "n.a.", "nan", "null", "<na>", "inf"},
    {"-inf", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"},
)

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_CURRENCY = r"(?:(?:US|R)?[$€£¥₩₹\\]|원|USD|EUR|GBP|KRW|CHF)"
_FORMATTED_NUMBER = re.compile(
    rf"'?(?P<prefix>(?:[-+( ]|{_CURRENCY})*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eEdD](?P<exponent>[+-]?\d+))?"
    rf"(?P<suffix>(?:[-%) ]|{_CURRENCY})*)"
)
# A unit is one or two short tokens, such as kg, km/h, m2, °C or 만 원, and not an ordinal suffix.
_QUANTITY = re.compile(
    r"(?P<number>[-+−$€£¥₩]{0,2}[.,]?\d(?:[\d.,']| (?=\d))*+)\s?(?!(?:st|nd|rd|th)$)"
    r"(?P<unit>(?:[^\W\d_]|[°℃℉‰€$\u3380-\u33df]){1,12}\.?(?:[ /][^\W\d_]{1,8}\.?)?(?:(?<=m)[23])?)"
)
# The last digit group has three digits. Indian notation has two in the earlier groups.
_GROUPED_DIGITS = r"[1-9]\d{{0,2}}(?P<separator>[{separators}])(?:\d{{2,3}}(?P=separator))*\d{{3}}"
_DIGIT_PATTERNS: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile("(?:" + _GROUPED_DIGITS.format(separators=",' ") + r"|\d*)(?:\.\d*)?"),
    ",": re.compile("(?:" + _GROUPED_DIGITS.format(separators=".' ") + r"|\d*)(?:,\d*)?"),
}
_NUMBER_LINES: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(r"(?:(?:-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d{1,99})(?:\.\d+)?)?\n)*+"),
    ",": re.compile(r"(?:(?:-?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d{1,99})(?:,\d+)?)?\n)*+"),
}
_ASCII_EQUIVALENTS = str.maketrans("−–‐’", "---'")
_ZERO_WIDTH_CHARACTERS = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_MAX_NUMBER_LENGTH = 400  # the largest float has 309 digits
_MIN_SHARED_UNIT_FRACTION = 0.8  # tolerates a few typos, but not codes such as 12A and 14B


def normalize_cell_text(text: str) -> str:
    """Return `text` in NFC, without zero-width characters, outer whitespace or Excel's ="…"."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_ZERO_WIDTH_CHARACTERS))
    text = text.strip()
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in MISSING_MARKERS


def is_number(cell: Cell) -> bool:
    return parse_number(cell) is not None


def is_text(cell: Cell) -> bool:
    return not is_missing(cell) and not is_number(cell)


def parse_number(cell: Cell, decimal_mark: DecimalMark = ".") -> float | None:
    """Return the finite number in `cell`. `decimal_mark` resolves ambiguous text such as 1,395."""
    if not isinstance(cell, str):
        return cell
    if decimal_mark == "." and _PLAIN_NUMBER.fullmatch(cell):
        number = float(cell)
        return number if math.isfinite(number) else None
    candidates = parse_with_each_mark(cell)
    return candidates.get(decimal_mark, next(iter(candidates.values()), None))


def parse_plain_numbers(cells: Sequence[str], decimal_mark: DecimalMark) -> list[float] | None:
    """Return the values of `cells` if each is empty (NaN) or has the form 1,395.5, else None."""
    lines = "\n".join(cells) + "\n"
    if not _NUMBER_LINES[decimal_mark].fullmatch(lines):
        return None
    thousands_separator = "," if decimal_mark == "." else "."
    texts = lines.replace(thousands_separator, "").replace(decimal_mark, ".").splitlines()
    return [float(text or "nan") for text in texts] if len(texts) == len(cells) else None


def parse_with_each_mark(text: str) -> dict[DecimalMark, float]:
    """Return the value of `text` under each decimal mark for which it is a valid number."""
    if len(text) > _MAX_NUMBER_LENGTH:
        return {}
    if not text.isascii():
        if any(unicodedata.category(character) == "No" for character in text):
            return {}  # NFKC would turn 10² into 102
        text = unicodedata.normalize("NFKC", text).translate(_ASCII_EQUIVALENTS)
    match = _FORMATTED_NUMBER.fullmatch(text)
    if match is None:
        return {}
    affixes = match["prefix"] + match["suffix"]
    minus_count = affixes.count("-") + affixes.count("(")  # accounting notation: (12) is −12
    if minus_count + affixes.count("+") > 1 or affixes.count("(") != affixes.count(")"):
        return {}
    exponent = int(match["exponent"] or 0) - 2 * ("%" in affixes)
    values: dict[DecimalMark, float] = {}
    for mark, pattern in _DIGIT_PATTERNS.items():
        if digit_match := pattern.fullmatch(match["digits"]):
            digits = digit_match[0].replace(digit_match["separator"] or " ", "").replace(mark, ".")
            number = float(f"{'-' * minus_count}{digits}e{exponent}")
            if math.isfinite(number):
                values[mark] = number
    return values


def split_quantity(cell: Cell) -> tuple[str, str] | None:
    """Return the number and the unit of a `cell` such as "50 kg", or None."""
    match = _QUANTITY.fullmatch(cell) if isinstance(cell, str) else None
    return (match["number"], match["unit"]) if match and is_number(match["number"]) else None


def normalize_unit(unit: str) -> str:
    """Return a key that is equal for spellings of `unit` such as "year" and "Years"."""
    key = unicodedata.normalize("NFKC", unit).replace(" ", "").replace(".", "")
    if len(key) > 2:
        key = key.casefold().removesuffix("s")
    return "kg" if key.casefold() == "kg" else key  # in other short units, case is an SI prefix


def find_shared_unit(unit_counts: Iterable[tuple[str, int]]) -> str | None:
    """Return the normalized unit of nearly all cells in `unit_counts`, or None."""
    totals: Counter[str] = Counter()
    for unit, count in unit_counts:
        totals[normalize_unit(unit)] += count
    minimum = _MIN_SHARED_UNIT_FRACTION * totals.total()
    return next((unit for unit, count in totals.most_common(1) if count >= minimum), None)


def format_cell(cell: Cell) -> str:
    """Return the shortest text that parses back to `cell`."""
    if isinstance(cell, str):
        return cell
    return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
