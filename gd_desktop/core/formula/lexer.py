"""Splits a formula into tokens, and resolves letters into names or products."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from gd_desktop.core.formula import identifiers
from gd_desktop.core.formula.builtin_functions import CALL_ONLY_NAMES, CONSTANTS, FUNCTIONS
from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.core.formula.expression import Expr, make_number
from gd_desktop.core.formula.pasted_text import PreparedText
from gd_desktop.core.formula.statements import Statement
from gd_desktop.core.formula.tokens import FIXED_TOKENS, KEYWORDS, Token
from gd_desktop.core.formula.unicode_normalization import normalize_text

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_WHITESPACE = re.compile(r"\s+")
_PUNCTUATION = re.compile(r"\*\*|\.[*/^]|[<>=!]=|\\[a-zA-Z]+|\\\||.", re.DOTALL)
_TRANSPOSE = re.compile(
    r"\^\s*(?P<open>[({])?\s*(?:\\top|\\intercal|⊤|\\(?:mathrm|text)\{T\}|\\rm T"
    r"|(?P<letter>T)(?![0-9_]|[a-z]{3}))(?(open)\s*[)}])"
)
_ATTRIBUTE = re.compile(r"\.(?:T\b|(?P<method>dot|sum|mean)(?=\())")
_ENVIRONMENT = re.compile(r"\\(?P<side>begin|end)\{(?:[pbB]?matrix|d?cases)\}")
_SUM = re.compile(r"\\sum|∑|\\prod|∏|(?:sum|Π)(?=_\{\w=)|(?P<sigma>Σ|\\Sigma(?=[_(]))")
_SIGMA_VARIABLE = re.compile(r"(?:σ|sigma)(?![0-9_]|\s*\()")
_SUM_INDEX = re.compile(r"(?:sum|prod|Sigma|[∑Σ∏Π])\s*(?:\^(?:\w|\{[^{}]*\}))?_[({]?\s*([a-zA-Z])")
_UNDEFINED_FUNCTION_STEMS = ("f", "g", "h", "Γ", "Φ")  # before a parenthesis, these are not factors
_BARE_FUNCTIONS = FUNCTIONS.keys() - CALL_ONLY_NAMES
_MODULE = re.compile(
    r"(?:(?:np|numpy|jnp|math|sym|sp|sympy|torch|tf|F|linalg|Math)\.)+(?P<name>[A-Za-z]\w*)"
)
_QUOTED = re.compile(r"`(?P<name>[^`]+)`")
_UPRIGHT = re.compile(r"\\(?:mathrm|operatorname|text)\{(?P<name>[^\W\d][\w ]*)\}")
_LATEX_ROOT = re.compile(r"\\sqrt\[(?P<degree>[0-9]{1,9})\]")
_BRACKET_FOLLOWS = re.compile(r"\s*\(")
_POWERED_BRACKET_FOLLOWS = re.compile(r"(?:\^|\*\*)[({]?-?[0-9]+[)}]?\s*\(")


class Lexer:
    def __init__(
        self,
        source: str,
        prepared: PreparedText,
        statements: Sequence[Statement],
        known_names: Sequence[str],
    ) -> None:
        self._source, self._text = source, prepared.normalized.text
        self._get_span = prepared.normalized.get_source_span
        definitions = statements if len(statements) > 1 else []
        declared = [name for statement in definitions for name in statement.names]
        declared += [name for statement in statements for name in statement.parameters]

        self._spellings = {identifiers.to_greek(name): name for name in reversed(declared)}
        self._name_map = {name: self.get_spelling(name) for name in declared}
        columns = {normalize_text(name).text.strip(): name for name in known_names}
        for normalized_name, name in columns.items():
            if word := identifiers.WORD.fullmatch(normalized_name):
                self._name_map[identifiers.get_canonical_name(word)] = name
        self._name_map |= columns
        self._spellings |= {identifiers.to_greek(key): name for key, name in self._name_map.items()}
        self._declared_letters = set(self._spellings)
        self._unquoted_names = sorted(
            filter(_is_unambiguous, self._name_map), key=len, reverse=True
        )
        self.defined_names = {self.get_spelling(name) for s in definitions for name in s.names}
        self._function_names = {
            self.get_spelling(name) for s in definitions if s.parameters for name in s.names
        }
        self.index_names: set[str] = set()
        if any(map(self._is_sum, _SUM.finditer(prepared.masked))):
            self.index_names = {*_SUM_INDEX.findall(prepared.masked)} or {
                *identifiers.IMPLICIT_INDICES
            }
            self.index_names.add("i")
        self._previous: Token | None = None

    def get_spelling(self, name: str) -> str:
        """Return the first spelling in the text of `name`: theta1 and θ1 are one variable."""
        return self._spellings.setdefault(identifiers.to_greek(name), name)

    def iter_tokens(self, statement: Statement) -> Iterator[Token]:
        self._previous = None
        for token in self._scan(statement.start, statement.end):
            if self._previous or token.kind != "AMPERSAND":  # an alignment mark
                yield token
            self._previous = token

    def _scan(self, position: int, end: int) -> Iterator[Token]:
        text = self._text
        while position < end:
            if ignored := _WHITESPACE.match(text, position, end):
                position = ignored.end()
                continue
            lexemes = self._read_next(position, end)
            yield from (token for token, _ in lexemes)
            position = lexemes[-1][1]

    def _read_next(self, start: int, end: int) -> list[tuple[Token, int]]:
        """Return the next token or tokens from `start`, each with the offset that follows it."""
        text = self._text
        if name := self._match_known_name(start, end):
            return [self._make_variable(self._name_map[name], start, start + len(name))]
        if text[start] in "+-()":  # the commonest tokens, which start no longer one
            return [self._make_token(FIXED_TOKENS[text[start]][0], start, start + 1)]
        if match := _NUMBER.match(text, start, end):
            return [
                self._make_token("NUMBER", start, match.end(), expr=make_number(float(match[0])))
            ]
        if match := _QUOTED.match(text, start, end):
            first, last = self._get_span(start, match.end())
            name = self._name_map.get(match["name"], self._source[first + 1 : last - 1])
            return [self._make_token("QUOTED", start, match.end(), name)]
        if text[start] in "^.\\Σ∑∏Πs" and (lexeme := self._read_operator(start, end)):
            return [lexeme]
        if match := _MODULE.match(text, start, end):
            return [self._read_qualified_name(match)]
        if match := identifiers.WORD.match(text, start, end):
            return self._read_word(match, start)
        punctuation = _PUNCTUATION.match(text, start, end)
        assert punctuation
        if punctuation[0] in FIXED_TOKENS:
            kind, spelling = FIXED_TOKENS[punctuation[0]]
            if spelling == "*":  # normalization merges these, but they differ for vectors
                original = self._source[self._get_span(start, start + 1)[0]]
                spelling = "·" if original in "·⋅∙•ㆍ" else "×" if original in "×✕" else "*"
            return [self._make_token(kind, start, punctuation.end(), spelling)]
        if text[start] == "\\":
            return self._read_latex_command(start, end)
        raise self._make_invalid_text_error(start, start + 1)

    def _read_operator(self, start: int, end: int) -> tuple[Token, int] | None:
        """Return the transpose, method, sum or LaTeX environment at `start`, if there is one."""
        text, previous = self._text, self._previous
        if match := _TRANSPOSE.match(text, start, end):
            is_power = "T" in self._name_map or (previous and previous.expr)
            if not (match["letter"] and is_power):
                return self._make_token("TRANSPOSE", *match.span(), "T")
        elif match := _ATTRIBUTE.match(text, start, end):
            kind = "METHOD" if match["method"] else "TRANSPOSE"
            return self._make_token(kind, *match.span(), match["method"] or ".T")
        elif match := _ENVIRONMENT.match(text, start, end):
            return self._make_token(match["side"].upper(), *match.span())
        elif (match := _SUM.match(text, start, end)) and self._is_sum(match):
            is_product = match[0] in (r"\prod", "∏", "Π")
            return self._make_token("SUM", *match.span(), "product" if is_product else "sum")
        return None

    def _is_sum(self, match: re.Match[str]) -> bool:
        return not (match["sigma"] and "Σ" in self._declared_letters)

    def _match_known_name(self, start: int, end: int) -> str | None:
        text = self._text
        for name in self._unquoted_names:
            if text.startswith(name, start, end):
                stop = start + len(name)
                word = identifiers.WORD.match(text, start, end)
                continues = name[-1].isalnum() and stop < end and text[stop].isalnum()
                is_call = (
                    name in FUNCTIONS
                    and name not in self._function_names
                    and _BRACKET_FOLLOWS.match(text, stop)
                )
                if not (continues or is_call or (word and word.end() > stop)):
                    return name
        return None

    def _read_word(self, word: re.Match[str], start: int) -> list[tuple[Token, int]]:
        name, letters, end = identifiers.get_canonical_name(word), word["letters"], word.end()
        is_call = bool(_BRACKET_FOLLOWS.match(self._text, end))
        if length := self._get_indexed_factor_length(word):
            stop = word.start() + length
            return [(token, stop) for token in self._scan(word.start(), stop)]
        if self._previous and self._previous.kind == "SUBSCRIPT" and name == "inf":
            return [self._make_token("INFINITY", start, end)]
        if name in KEYWORDS and name not in self._name_map:
            return [self._make_token(KEYWORDS[name], start, end)]
        if is_call and identifiers.to_greek(name) == "σ" and "σ" not in self._declared_letters:
            if _SIGMA_VARIABLE.search(self._text):
                error = FormulaError(
                    "σ is used as both the sigmoid and a variable. Write sigmoid(x), or σ*(x)."
                )
                raise error.with_span(*self._get_span(start, end))
            return [self._make_token("FUNCTION", start, end, "sigmoid")]
        if letters.istitle() and letters.lower() in _BARE_FUNCTIONS and word["indexed"]:  # Sqrt[2]
            return [self._make_token("FUNCTION", start, word.end("letters"), letters.lower())]
        is_call = is_call or (
            len(letters) > 2 and letters[0].isupper() and self._text.startswith("[", end)
        )
        if is_call and name in FUNCTIONS:
            return [self._make_token("FUNCTION", start, end, name)]
        if name in self._name_map:
            return [self._make_variable(self._name_map[name], start, end)]
        if name.lower() in FUNCTIONS if is_call else name in _BARE_FUNCTIONS:
            return [self._make_token("FUNCTION", start, end, name.lower())]
        is_log = letters == "log" and (is_call or word[0].startswith("log_"))
        if is_log and (base := _parse_log_base(name)):
            return [self._make_token("FUNCTION", start, end, "log", base)]
        if self._text.startswith("log1p", start):
            return [self._make_token("FUNCTION", start, start + len("log1p"), "log1p")]

        length = None
        if is_call or _POWERED_BRACKET_FOLLOWS.match(self._text, end):
            length = identifiers.get_function_prefix_length(name, self._name_map)
        if length is None:
            self._validate_name(word, start, is_call)
            length = identifiers.get_first_factor_length(word, self._name_map)
        if length is not None:
            stop = word.start() + length
            return [(token, stop) for token in self._scan(word.start(), stop)]
        if name in CONSTANTS:
            return [self._make_token("NAME", start, end, expr=CONSTANTS[name])]
        return [self._make_variable(self.get_spelling(name), start, end)]

    def _get_indexed_factor_length(self, word: re.Match[str]) -> int | None:
        """Return the length of the first factor of w_ix_i or wx_i in a sum, or None."""
        label, letters = word["label"].replace("{", "").replace("}", ""), word["letters"]
        if (
            label[1:2] not in self.index_names
            or identifiers.get_canonical_name(word) in self._name_map
        ):
            return None
        if not word["label"].startswith("_{") and not set(label[1:]) <= self.index_names:
            is_product = len(label) == 3 or label[3:4] == "_"
            return word.start("label") - word.start() + 2 if is_product else None
        stem = identifiers.WORD.fullmatch(letters)
        if stem and len(label) <= 3 and letters not in self._name_map:
            return identifiers.get_first_factor_length(stem, self._name_map)
        return None

    def _validate_name(self, word: re.Match[str], start: int, is_call: bool) -> None:
        name, span = (identifiers.get_canonical_name(word), self._get_span(start, word.end()))
        if name in identifiers.RESERVED_WORDS:
            raise FormulaError(
                "“{word}” is a programming keyword. Type only the formula.", word=name
            ).with_span(*span)
        if name in identifiers.NONFINITE_NAMES:
            raise FormulaError("“{text}” is not a finite number.", text=name).with_span(*span)
        if name == "xi" and self.index_names and start == word.start():
            raise FormulaError("In a sum, write x_i for an entry of x, or ξ.").with_span(*span)
        if re.fullmatch("[a-z]T[A-Z]?[a-z]", name):
            raise FormulaError("Write a transpose with ^T, as in w^T x.").with_span(*span)
        is_command = start < word.start()  # in LaTeX, \beta(x) is a product
        if is_call and not is_command and len(word["letters"]) >= identifiers.MAX_PRODUCT_LENGTH:
            raise _make_unknown_function_error(name).with_span(*span)

    def _check_undefined_call(self, name: str, start: int, end: int) -> None:
        stem, _ = identifiers.split_subscripts(identifiers.to_greek(name))
        is_declared = identifiers.to_greek(name) in self._declared_letters
        if stem in _UNDEFINED_FUNCTION_STEMS and not is_declared:
            raise _make_unknown_function_error(name).with_span(*self._get_span(start, end))

    def _read_qualified_name(self, match: re.Match[str]) -> tuple[Token, int]:
        name = match["name"].lower()
        if name in CONSTANTS:
            return self._make_token("NAME", *match.span(), expr=CONSTANTS[name])
        if name in FUNCTIONS:
            return self._make_token("FUNCTION", *match.span(), name)
        error = FormulaError("There is no function or constant “{name}”.", name=match[0])
        raise error.with_span(*self._get_span(*match.span()))

    def _read_latex_command(self, start: int, end: int) -> list[tuple[Token, int]]:
        if match := _LATEX_ROOT.match(self._text, start, end):
            degree = make_number(int(match["degree"]))
            return [self._make_token("FUNCTION", *match.span(), "root", degree)]
        if match := _UPRIGHT.match(self._text, start, end):
            name = match["name"]
            is_call = _BRACKET_FOLLOWS.match(self._text, match.end())
            if name in self._function_names:
                return [self._make_variable(name, *match.span())]
            if name.lower() in (FUNCTIONS if is_call else _BARE_FUNCTIONS):
                return [self._make_token("FUNCTION", *match.span(), name.lower())]
            if name in CONSTANTS:
                return [self._make_token("NAME", *match.span(), expr=CONSTANTS[name])]
            if is_call and name not in self._name_map:
                raise _make_unknown_function_error(name).with_span(*self._get_span(*match.span()))
            return [self._make_variable(self._name_map.get(name, name), *match.span())]
        word = identifiers.WORD.match(self._text, start + 1, end)
        if word and (word["letters"] in identifiers.GREEK or word["letters"] in FUNCTIONS):
            return self._read_word(word, start)
        raise self._make_invalid_text_error(start, word.end("letters") if word else start + 1)

    def _make_variable(self, name: str, start: int, end: int) -> tuple[Token, int]:
        if name in self._function_names and _BRACKET_FOLLOWS.match(self._text, end):
            return self._make_token("USER_FUNCTION", start, end, name)
        if name in self._function_names and _POWERED_BRACKET_FOLLOWS.match(self._text, end):
            return self._make_token("USER_FUNCTION", start, end, name)
        if self._text.startswith("(", end):
            self._check_undefined_call(name, start, end)
        return self._make_token("NAME", start, end, name)

    def _make_token(
        self, kind: str, start: int, end: int, text: str = "", expr: Expr | None = None
    ) -> tuple[Token, int]:
        return Token(kind, *self._get_span(start, end), text or self._text[start:end], expr), end

    def _make_invalid_text_error(self, start: int, end: int) -> FormulaError:
        text = self._text[start:end]
        printable = text if text.isprintable() else ascii(text)[1:-1]
        error = FormulaError("“{text}” has no meaning in a formula.", text=printable)
        return error.with_span(*self._get_span(start, end))


def _is_unambiguous(name: str) -> bool:
    """Return whether `name` needs no backticks. A column named 2020 must not shadow the number."""
    return any(map(str.isalpha, name)) and not _NUMBER.fullmatch(name)


def _parse_log_base(name: str) -> Expr | None:
    """Return the base in a function `name` such as log3 or log_e, or None."""
    suffix = name.removeprefix("log").removeprefix("_")
    return make_number(float(suffix)) if _NUMBER.fullmatch(suffix) else CONSTANTS.get(suffix)


def _make_unknown_function_error(name: str) -> FormulaError:
    if suggestions := get_close_matches(name.lower(), FUNCTIONS, n=1, cutoff=0.8):
        return FormulaError(
            "There is no function “{name}”. Did you mean {guess}?", name=name, guess=suggestions[0]
        )
    return FormulaError(
        "There is no function “{name}”. To multiply, put * before the bracket.", name=name
    )
