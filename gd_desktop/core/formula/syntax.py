"""The syntax tree of a formula, which keeps definitions, matrices and sums as they were written."""

from collections.abc import Iterator
from dataclasses import dataclass

from gd_desktop.core.formula.expression import Expr


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """One construct, at `source[start:end]`.

    | kind | text | children |
    |---|---|---|
    | number | | (`expr` is its graph) |
    | name, quoted | the name | |
    | terms, factors, comparison | | operands, with `operators` between them |
    | logical | "and" or "or" | operands |
    | group, negation, abs | | operand |
    | transpose | "T", or ".T" for NumPy's | operand |
    | norm | "inf", "F" or "" | operand, then its order if that is a number |
    | power | the operator | base, exponent |
    | fraction | | numerator, denominator |
    | call, user_call | the function | arguments |
    | list | "[" | entries, or rows that are lists |
    | index | "_", "[" or "^" | base, then indices |
    | sum, product | the index, or "" | body, then the lower and upper limits if given |
    | cases | | value, condition, value, condition, …, and a last value for "otherwise" |
    """

    kind: str
    start: int
    end: int
    children: tuple[Node, ...] = ()
    text: str = ""
    operators: tuple[str, ...] = ()
    expr: Expr | None = None

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    def iter_nodes(self) -> Iterator[Node]:
        """Yield this node and its descendants."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += node.children

    def strip_groups(self) -> Node:
        """Return this node without the brackets around it."""
        node = self
        while node.kind == "group":
            node = node.children[0]
        return node


@dataclass(frozen=True, eq=False)
class Definition:
    """A parsed statement. `names` is empty for a bare expression."""

    names: tuple[str, ...]
    parameters: tuple[str, ...]
    body: Node
    has_locals: bool = False
