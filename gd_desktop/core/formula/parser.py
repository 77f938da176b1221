"""A recursive-descent parser from the tokens of one statement to its syntax tree."""

from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import replace

from gd_desktop.core.formula.errors import (
    MAX_DEPTH,
    FormulaError,
    make_constraint_error,
    make_nesting_error,
)
from gd_desktop.core.formula.expression import make_number
from gd_desktop.core.formula.identifiers import COUNT_NAMES, split_subscripts
from gd_desktop.core.formula.syntax import Node
from gd_desktop.core.formula.token_stream import TokenStream
from gd_desktop.core.formula.tokens import Token

_LEAVES = ("NUMBER", "NAME", "QUOTED")
_FACTOR_STARTS = frozenset(
    {*_LEAVES, "OPEN", "BAR_OPEN", "FUNCTION", "USER_FUNCTION", "FRACTION", "ROOT", "SUM", "BEGIN"}
)


class Parser(TokenStream):
    """`indexable_names` are the defined names, and `index_names` the indices of the sums."""

    def __init__(
        self,
        tokens: Sequence[Token],
        source: str,
        indexable_names: Container[str],
        index_names: Collection[str],
    ) -> None:
        super().__init__(tokens, source)
        self._indexable_names, self._index_names = indexable_names, index_names
        self._depth = 0
        self._is_in_cases = False

    def parse_statement(self) -> Node:
        """Return the tree of all the tokens. Outputs separated by commas form a list."""
        items = self._parse_items()
        self.expect("EOF")
        return items[0] if len(items) == 1 else _join("list", items)

    def _parse_items(self) -> list[Node]:
        items = [self._parse_expression()]
        while self.accept("COMMA"):
            if self.kind == "CLOSE" and len(items) > 1:
                break
            items.append(self._parse_expression())
        return items

    def _parse_nested(self, parse: Callable[[], Node]) -> Node:
        """Return `parse()`, counting one level of the nesting that has no brackets, as in 2^2^2."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise make_nesting_error().with_span(*self.previous.span)
        node = parse()
        self._depth -= 1
        return node

    def _parse_expression(self) -> Node:
        node = self._parse_terms()
        if self.accept("INFIX_FRACTION"):
            return _join("fraction", [node, self._parse_terms()])
        node = self._parse_condition(node)
        if self._is_in_cases or not self.accept("IF"):
            return node
        condition = self._parse_condition(self._parse_terms())
        self.expect("ELSE")
        return _join("cases", [node, condition, self._parse_nested(self._parse_expression)])

    def _parse_condition(self, first: Node) -> Node:
        """Return the comparisons that begin with the operand `first`, joined by and/or."""
        if self.kind not in ("COMPARE", "EQUALS", "AND", "OR"):
            return first
        alternatives = [[self._parse_comparison(first)]]
        while keyword := self.accept("AND", "OR"):
            if keyword.kind == "OR":
                alternatives.append([])
            alternatives[-1].append(self._parse_comparison(self._parse_terms()))
        return _join_chain(
            "logical", [_join_chain("logical", a, "and") for a in alternatives], "or"
        )

    def _parse_comparison(self, first: Node) -> Node:
        operands, operators = [first], []
        while self.kind == "COMPARE" or (self.kind == "EQUALS" and self._is_in_cases):
            operators.append(self.advance().text)
            operands.append(self._parse_terms())
        return _join_chain("comparison", operands, operators=operators)

    def _parse_terms(self) -> Node:
        operands, operators = [self._parse_factors()], []
        while sign := self.accept("PLUS", "MINUS"):
            operators.append(sign.text)
            operands.append(self._parse_factors())
        return _join_chain("terms", operands, operators=operators)

    def _parse_factors(self) -> Node:
        operands, operators = [self._parse_factor()], []
        while True:
            if operator := self.accept("TIMES", "OVER"):
                operators.append(operator.text)
            elif self.kind in _FACTOR_STARTS:
                self.check_implicit_product(operands[-1].kind == "norm")
                operators.append("")
            else:
                return _join_chain("factors", operands, operators=operators)
            operands.append(self._parse_factor())
            if not operators[-1]:
                self._check_juxtaposition(operands[-2], operands[-1], operators[-2:] == ["/", ""])

    def _check_juxtaposition(self, left: Node, right: Node, is_left_divisor: bool) -> None:
        """Raise if `right` is probably not a factor: the m of 1/2m, or the domain in x² (x > 0)."""
        if is_left_divisor and left.kind == "number" and right.text in COUNT_NAMES:
            is_count = self._index_names or right.text in self._indexable_names
            if is_count and left.end == right.start:
                text = self.source[left.start : right.end]
                raise FormulaError("“/{text}” is ambiguous. Write /({text}).", text=text).with_span(
                    left.start, right.end
                )
        if right.strip_groups().kind == "comparison" and left.end < right.start:
            raise make_constraint_error().with_span(*right.span)

    def _parse_factor(self) -> Node:
        if sign := self.accept("PLUS", "MINUS"):
            operand = self._parse_nested(self._parse_factor)
            if sign.kind == "PLUS":
                return operand
            return Node("negation", sign.start, operand.end, (operand,))
        node = self._parse_atom()
        for _ in range(MAX_DEPTH):
            if (extended := self._parse_postfix(node)) is None:
                return node
            node = extended
        raise make_nesting_error().with_span(*node.span)

    def _parse_postfix(self, base: Node) -> Node | None:
        """Return `base` with the next power, subscript, transpose or method, or None."""
        if caret := self.accept("CARET"):
            if index := self._parse_sample_index(base):
                return Node("index", base.start, self.previous.end, (base, index), "^")
            exponent = self._parse_nested(self._parse_exponent)
            if self.kind == "SUBSCRIPT":  # x^2_1 is x_1^2
                base = self._parse_postfix(base) or base
            return Node("power", base.start, self.previous.end, (base, exponent), caret.text)
        if transpose := self.accept("TRANSPOSE"):
            return Node("transpose", base.start, transpose.end, (base,), transpose.text)
        if method := self.accept("METHOD"):
            self.expect("OPEN")
            arguments = [] if self.kind == "CLOSE" else self._parse_items()
            end = self.expect("CLOSE").end
            return Node("call", base.start, end, (base, *arguments), method.text)
        if self.kind == "SUBSCRIPT" and base.kind in ("name", "norm", "index", "group"):
            self.advance()
            return self._parse_subscript(base)
        if self._is_bracket_index(base):
            self.advance()
            indices = self._parse_items()
            return Node("index", base.start, self.expect("CLOSE").end, (base, *indices), "[")
        return None

    def _parse_exponent(self) -> Node:
        has_subscript = self.kind in _LEAVES and self.peek(1).kind == "SUBSCRIPT"
        if self.token.text in ("{", "(") and self.kind == "OPEN":
            has_subscript = self.peek(len(self.get_bracket_contents()) + 2).kind == "SUBSCRIPT"
        return self._parse_atom() if has_subscript else self._parse_factor()

    def _parse_sample_index(self, base: Node) -> Node | None:
        """Return the i of x^{(i)}, or of x^(i) if x is defined and i is a sum's index, or None."""
        if base.kind not in ("name", "index") or self.kind != "OPEN":
            return None
        contents = self.get_bracket_contents()
        is_double = (
            len(contents) == 3 and contents[0].kind == "OPEN" and contents[1].kind in _LEAVES
        )
        if is_double and self.source.startswith("((", self.token.start):
            return None
        is_index = len(contents) == 1 and self.token.text == "(" and self._is_indexable(base)
        if is_double or (is_index and contents[0].text in self._index_names):
            return self._parse_atom().strip_groups()
        return None

    def _parse_subscript(self, base: Node) -> Node:
        if base.kind == "norm":
            is_braced = self.accept("OPEN")
            if self.token.text in ("inf", "F"):
                base = replace(base, text=self.advance().text)
            else:
                order = self._parse_terms() if is_braced else self._parse_leaf()
                base = replace(base, children=(base.children[0], order))
            return replace(base, end=(self.expect("CLOSE") if is_braced else self.previous).end)
        if self.accept("OPEN"):
            indices = self._parse_items()
            self.expect("CLOSE")
        else:
            indices = [self._parse_leaf()]
        return Node("index", base.start, self.previous.end, (base, *indices), "_")

    def _is_indexable(self, base: Node) -> bool:
        stem = split_subscripts(base.text)[0]
        return base.kind == "index" or any(n in self._indexable_names for n in (base.text, stem))

    def _is_bracket_index(self, base: Node) -> bool:
        """Return whether a bracket after `base` is an index, as in x[i], not a factor."""
        if (
            self.token.text != "["
            or base.kind not in ("name", "index")
            or base.end != self.token.start
        ):
            return False
        names = [token.text for token in self.get_bracket_contents() if token.kind == "NAME"]
        return all(name in self._index_names for name in names)

    def _parse_leaf(self) -> Node:
        token = self.expect(*_LEAVES)
        kind = "number" if token.expr else token.kind.lower()
        return Node(kind, token.start, token.end, (), token.text, expr=token.expr)

    def _parse_atom(self) -> Node:
        if self.kind in _LEAVES:
            return self._parse_leaf()
        token = self.expect(*_FACTOR_STARTS)
        match token.kind:
            case "OPEN":
                return self._parse_brackets(token)
            case "BAR_OPEN":
                operand = self._parse_terms()
                kind, end = "norm" if token.text == "‖" else "abs", self.expect("BAR_CLOSE").end
                gaps = (
                    self.source[token.end : operand.start],
                    self.source[operand.end : self.previous.start],
                )
                if operand.kind == "abs" and gaps in (("", ""), (r"\left", r"\right")):
                    kind, operand = "norm", operand.children[0]  # ||x||
                return Node(kind, token.start, end, (operand,))
            case "FRACTION":
                parts = (self._parse_fraction_part(), self._parse_fraction_part())
                return Node("fraction", token.start, self.previous.end, parts)
            case "ROOT":
                operand = self._parse_nested(self._parse_atom)
                name = "sqrt" if token.text == "√" else "cbrt"
                return Node("call", token.start, operand.end, (operand,), name)
            case "SUM":
                return self._parse_nested(lambda: self._parse_sum(token))
            case "BEGIN":
                return (
                    self._parse_cases(token) if "cases" in token.text else self._parse_matrix(token)
                )
        return self._parse_call(token)

    def _parse_brackets(self, opener: Token) -> Node:
        rows = [self._parse_items()]
        while opener.text == "[" and self.accept("SEMICOLON"):
            rows.append(self._parse_items())
        end = self.expect("CLOSE").end
        items = rows[0] if len(rows) == 1 else [_join("list", row) for row in rows]
        if len(items) == 1 and (items[0].kind != "list" or opener.text != "["):
            return Node("group", opener.start, end, (items[0],), opener.text)
        if opener.text != "[":
            self.check_decimal_comma(items)
        return Node("list", opener.start, end, tuple(items))

    def _parse_fraction_part(self) -> Node:
        if self.kind == "NAME" or (self.kind == "NUMBER" and len(self.token.text) == 1):
            return self._parse_leaf()
        return self._parse_brackets(self.expect("OPEN"))

    def _parse_call(self, function: Token) -> Node:
        exponent = None
        if self.accept("CARET"):
            sign = self.accept("MINUS")
            exponent = self._parse_atom() if self.kind == "OPEN" else self._parse_leaf()
            if sign:
                exponent = Node("negation", sign.start, exponent.end, (exponent,))
        if self.accept("OPEN"):
            arguments = self._parse_items()
            self.expect("CLOSE")
        elif function.kind == "FUNCTION" and self.kind in _FACTOR_STARTS:
            arguments = [self._parse_nested(self._parse_bare_argument)]
        else:
            raise FormulaError(
                "{name} is a function and needs an argument, as in {name}(x).", name=function.text
            ).with_span(*function.span)
        if function.expr:
            arguments.append(Node("number", *function.span, expr=function.expr))
        kind = "call" if function.kind == "FUNCTION" else "user_call"
        call = Node(kind, function.start, self.previous.end, tuple(arguments), function.text)
        if (kind, function.text) == ("call", "norm") and len(arguments) <= 2:
            call = Node("norm", *call.span, call.children)
        return Node("power", *call.span, (call, exponent), "function") if exponent else call

    def _parse_bare_argument(self) -> Node:
        """Return the argument of a function without parentheses: sin 2x is sin(2x)."""
        if self.kind not in _LEAVES:
            return self._parse_atom()
        factors = [self._parse_factor()]
        while self.kind in _LEAVES:
            self.check_implicit_product()
            factors.append(self._parse_factor())
        return _join_chain("factors", factors, operators=[""] * (len(factors) - 1))

    def _parse_sum(self, sign: Token) -> Node:
        """Return the sum or product after `sign`. Its body ends at the next + or -."""
        index, lower, upper = "", None, None
        while self.kind in ("SUBSCRIPT", "CARET"):
            if self.advance().kind == "CARET":
                upper = self._parse_atom() if self.kind == "OPEN" else self._parse_leaf()
            elif self.accept("OPEN"):
                index = self.expect("NAME").text
                lower = self._parse_terms() if self.accept("EQUALS") else None
                self.expect("CLOSE")
            else:
                index = self.expect("NAME").text
        body = self._parse_factors()
        if upper:
            limits: tuple[Node, ...] = (
                lower or Node("number", *sign.span, expr=make_number(1)),
                upper,
            )
        else:
            limits = (lower,) if lower else ()
        return Node(sign.text, sign.start, body.end, (body, *limits), index)

    def _parse_matrix(self, opener: Token) -> Node:
        rows: list[Node] = []
        while not rows or (self.accept("NEWLINE") and self.kind != "END"):
            entries = [self._parse_terms()]
            while self.accept("AMPERSAND"):
                entries.append(self._parse_terms())
            rows.append(_join("list", entries))
        return Node("list", opener.start, self.expect("END").end, tuple(rows))

    def _parse_cases(self, opener: Token) -> Node:
        was_in_cases, self._is_in_cases = self._is_in_cases, True
        children: list[Node] = []
        while len(children) % 2 == 0 and not (children and self.kind == "END"):
            children.append(self._parse_terms())
            while self.accept("COMMA", "AMPERSAND", "IF"):
                pass
            if not self.accept("ELSE"):
                children.append(self._parse_condition(self._parse_terms()))
            while self.accept("COMMA", "PERIOD", "NEWLINE"):
                pass
        self._is_in_cases = was_in_cases
        return Node("cases", opener.start, self.expect("END").end, tuple(children))


def _join(kind: str, children: Sequence[Node]) -> Node:
    return Node(kind, children[0].start, children[-1].end, tuple(children))


def _join_chain(
    kind: str, operands: Sequence[Node], text: str = "", operators: Sequence[str] = ()
) -> Node:
    """Return a node of `kind` over `operands`, or the operand itself if there is only one."""
    if len(operands) == 1:
        return operands[0]
    return Node(kind, operands[0].start, operands[-1].end, tuple(operands), text, tuple(operators))
