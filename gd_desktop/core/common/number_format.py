"""Formatting and rounding of numbers."""

import math
from collections.abc import Iterable
from decimal import ROUND_FLOOR, Context


def format_number(value: float, digits: int = 4) -> str:
    """Return `value` to `digits` significant digits, in the form −1.5e−7."""
    text = f"{value + 0.0:.{digits}g}"
    if "e+" in text and abs(value) < 1e7:
        text = f"{value:.0f}"
    if "e" in text:
        text = text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return text.replace("-", "−").replace("inf", "∞")


def format_round_trip(value: float) -> str:
    """Return short text that parses to exactly `value`."""
    return next(
        format_number(value, digits)
        for digits in (6, 15, 16, 17)
        if digits == 17 or float(f"{value:.{digits}g}") == value
    )


def format_vector(values: Iterable[float], digits: int = 4, max_count: int = 6) -> str:
    """Return `values` as "(1, 2)", truncated if long. A single value has no parentheses."""
    numbers = list(values)
    texts = [format_number(number, digits) for number in numbers[:max_count]]
    texts += ["…"] * (len(numbers) > max_count)
    return texts[0] if len(numbers) == 1 else f"({', '.join(texts)})"


def round_down(value: float, digits: int = 4) -> float:
    """Return `value` rounded down to `digits` significant digits, so that a bound still holds."""
    return float(Context(prec=digits, rounding=ROUND_FLOOR).create_decimal(repr(float(value))))


def round_significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def round_up_to_125(minimum: float) -> float:
    """Return the smallest of 1, 2, 5, 10, 20… that is at least `minimum`."""
    unit = 10.0 ** math.floor(math.log10(minimum))
    return next(digit * unit for digit in (1, 2, 5, 10) if digit * unit >= minimum * (1 - 1e-9))
