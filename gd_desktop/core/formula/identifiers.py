"""Decides whether a sequence of letters is one identifier or a product."""

import re
from collections.abc import Container

from gd_desktop.core.formula.builtin_functions import CALL_ONLY_NAMES, CONSTANTS, FUNCTIONS

_LOWER_GREEK = dict(
    zip(
        (
            *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota"),
            *("kappa", "lambda", "mu", "nu", "xi", "omicron", "pi", "rho", "sigma", "tau"),
            *("upsilon", "phi", "chi", "psi", "omega"),
        ),
        "αβγδεζηθικλμνξοπρστυφχψω",
        strict=True,
    )
)
GREEK = _LOWER_GREEK | {name.title(): letter.upper() for name, letter in _LOWER_GREEK.items()}

MAX_PRODUCT_LENGTH = 3  # abc is a product; most longer sequences are words, such as rate
RESERVED_WORDS = frozenset(
    {"import", "from", "def", "return", "if", "else", "for", "while", "and", "or", "not", "mod"}
    | {"otherwise", "elif"}
)
IMPLICIT_INDICES = ("i", "j", "k", "n")  # of a sum that does not name its index
COUNT_NAMES = frozenset("mnN")  # the usual names of a number of samples
NONFINITE_NAMES = frozenset({"inf", "nan", "Inf", "NaN", "infinity", "infty"})

_LATIN = "A-Za-zÀ-ÖØ-öø-ɏ"
_GREEK = "Α-Ωα-ω"
WORD = re.compile(
    rf"""(?P<letters> [{_LATIN}]+ | [{_GREEK}] | (?:(?![{_LATIN}{_GREEK}¼-¾⅐-⅟↉])[^\W\d_])+ )
    (?: _?(?P<digits>[0-9]+) | _\{{(?P<braced>[0-9][0-9,]*)\}} | \[(?P<indexed>[0-9]+)\] )?
    (?P<label> _\{{[^\W_]+(?:,\ ?[^\W_]+)*\}} | (?:_[^\W_]+)* )""",
    re.VERBOSE,
)

_SUBSCRIPTED = re.compile(r"([^\W\d_]+(?:_[^\W\d_]{3,})*)((?:[0-9]+|_[^\W_]+)(?:_[^\W_]+)*)")
_COMMON_FUNCTIONS = "|".join(
    ("sinh", "cosh", "tanh", "sin", "cos", "tan", "sec", "csc", "cot", "ln", "log", "exp", "sqrt")
)
_CONCATENATED_CALLS = re.compile(rf"(?:[xyz]?(?:{_COMMON_FUNCTIONS}))+[xyz]?")
_FIRST_FACTOR = re.compile(rf"{_COMMON_FUNCTIONS}|[xyz]")
# Unsupported functions that would otherwise parse as a product, such as arc·sec(x).
_UNSUPPORTED_FUNCTIONS = re.compile(r"arc.*|arg.*|a(?:cot|sec|csc)h?|nan.*|cum.*", re.IGNORECASE)


def get_canonical_name(word: re.Match[str]) -> str:
    """Return the canonical name of `word`: x1 for x_1, x_{1} and x[1]."""
    index = word["digits"] or word["braced"] or word["indexed"] or ""
    return (
        word["letters"]
        + index.replace(",", "_")
        + re.sub("[{} ]", "", word["label"]).replace(",", "_")
    )


def split_subscripts(name: str) -> tuple[str, list[str]]:
    """Return the stem and the subscripts of a canonical `name`: A and [1, j] for A1_j."""
    match = _SUBSCRIPTED.fullmatch(name)
    return (match[1], match[2].lstrip("_").split("_")) if match else (name, [])


def to_greek(name: str) -> str:
    """Return `name` with its spelled-out stem as a Greek letter: theta1 and θ1 are one variable."""
    if len(name) == 1:
        return name
    return re.sub(r"^[A-Za-z]+", lambda letters: GREEK.get(letters[0], letters[0]), name)


def get_first_factor_length(word: re.Match[str], known_names: Container[str]) -> int | None:
    """Return the length of the first factor of `word`, or None if it is a single name."""
    letters = word["letters"]
    if _CONCATENATED_CALLS.fullmatch(letters) and (first := _FIRST_FACTOR.match(letters)):
        return first.end() if first.end() < len(word[0]) else None  # xlnx, sin2x
    is_short = 1 < len(letters) <= MAX_PRODUCT_LENGTH
    if not is_short or not letters.isascii() or letters in GREEK or word["label"]:
        return None
    return 2 if len(letters) > 2 and (letters[:2] == "pi" or letters[:2] in known_names) else 1


def get_function_prefix_length(name: str, known_names: Container[str]) -> int | None:
    """Return the length of the factor before a function in `name`, such as xsin, or None."""
    if _UNSUPPORTED_FUNCTIONS.fullmatch(name):
        return None
    for length in range(1, len(name)):
        if name[length:] in FUNCTIONS:
            factor = name[:length]
            is_short = length <= MAX_PRODUCT_LENGTH and factor not in FUNCTIONS and factor.isalpha()
            return length if is_short or factor in GREEK or factor in known_names else None
    return None


def is_plain_identifier(name: str) -> bool:
    """Return whether `name` parses as that one variable without a declaration or backticks."""
    word = WORD.fullmatch(name)
    return not (
        word is None
        or get_canonical_name(word) != name
        or get_first_factor_length(word, ()) is not None
        or (name in FUNCTIONS and name not in CALL_ONLY_NAMES)
        or word["letters"] == "log"
        or any(name in reserved for reserved in (CONSTANTS, RESERVED_WORDS, NONFINITE_NAMES))
    )


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a sort key for `name` that puts x2 before x10."""
    parts = re.split(r"([0-9]{1,100})", name)
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(parts)], name
