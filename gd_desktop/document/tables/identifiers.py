"""Recognizes numeric columns that identify rows and measure nothing."""

import re

import numpy as np

from gd_desktop.document.tables.table import Column

_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\dA-Za-z_]+|\d+|[#№]")
_IDENTIFIER_HEADINGS = re.compile(
    r"#|№|no|nr|id|idx|index|row|rownames|obs|s[lr]?no|serial|unnamed0|uu?id|ssn|isbn|zip|phone"
    r"|.*(번호|학번|사번|군번|순번|연번|코드|아이디|zipcode|postcode)"
    # An entity followed by a suffix that is not an identifier alone, as in "atomic number".
    r"|(account|booking|case|client|customer|emp|employee|invoice|item|member|movie|order"
    r"|participant|passenger|patient|person|phone|product|record|respondent|roll|row|sample"
    r"|samplecode|serial|student|subject|ticket|transaction|user|id)(id|no|nr|num|number|key)"
)
_IDENTIFIER_SUFFIXES = frozenset({"id", "uid", "uuid", "code"})
_ORDINAL_SUFFIXES = frozenset({"no", "nr", "#", "№"})
# With these, a numbered column is a class or a quantity: class_id, week_no, lines of code.
_DATA_TOKENS = frozenset(
    {"class", "label", "target", "species", "day", "week", "month", "year", "trial", "atomic"}
    | {"of", "원자번호"}
)


def is_identifier(column: Column) -> bool:
    """Return whether `column` has integers under a heading such as No, PassengerId or 학번."""
    tokens = [token.casefold() for token in _TOKEN.findall(column.name)]
    if not tokens or _DATA_TOKENS.intersection(tokens):
        return False
    has_id_affix = tokens[0] == "id" or tokens[-1] in _IDENTIFIER_SUFFIXES
    is_named = has_id_affix or _IDENTIFIER_HEADINGS.fullmatch("".join(tokens))
    if not is_named and tokens[-1] not in _ORDINAL_SUFFIXES:
        return False
    values = column.values[~np.isnan(column.values)]
    if (values % 1).any():
        return False  # NO is then nitric oxide, and index is a price index
    # "Flat no" counts up, while "bedroom no" and "votes no" are quantities.
    return bool(is_named or (np.diff(values) == 1).all())
