"""The computation graph of a formula, with the values of the forward and backward passes."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.formula.autodiff import BRANCHING_OPS, build_partial, has_apex
from gd_desktop.core.formula.expression import Expr, fold_graph, make_symbol, sort_topologically
from gd_desktop.core.formula.formula import Formula
from gd_desktop.core.formula.operations import evaluate_op
from gd_desktop.core.formula.simplify import is_number


@dataclass(frozen=True)
class ChainEdge:
    """An edge from node `source` to the operation `target`, with its partial derivative."""

    source: int
    target: int
    partial_expr: Expr | None  # in terms of the target's arguments; None across collapsed nodes
    partial: float
    is_blocked: bool = False
    """The edge contributes 0 even next to a NaN: a step, an inactive branch or an apex."""


def compute_path_product(path: Sequence[ChainEdge]) -> float:
    """Return the product of the partial derivatives along `path`, or 0 if an edge is blocked."""
    is_blocked = any(edge.is_blocked for edge in path)
    return 0.0 if is_blocked else math.prod(edge.partial for edge in path)


@dataclass(frozen=True)
class ChainNode:
    expr: Expr
    value: float
    derivative: float  # of the output with respect to this node
    edges: tuple[ChainEdge, ...]  # one for each argument that is not a constant
    level: int  # 0 for a variable; otherwise one more than the highest of its sources


@dataclass(frozen=True)
class ChainGraph:
    """`nodes` from the variables to the output. A constant is part of its operation, as in 3u."""

    nodes: tuple[ChainNode, ...]
    gradient: tuple[float, ...]

    def find_dependents(self, sources: set[int]) -> set[int]:
        """Return the indices `sources` and those of all nodes that depend on them."""
        dependents = set(sources)
        for index, node in enumerate(self.nodes):
            if any(edge.source in dependents for edge in node.edges):
                dependents.add(index)
        return dependents

    def iter_paths(self, source: int) -> Iterator[tuple[ChainEdge, ...]]:
        """Yield each path from the output to `source`. Their products sum to its derivative."""
        dependents = self.find_dependents({source})
        pending: list[tuple[int, tuple[ChainEdge, ...]]] = [(len(self.nodes) - 1, ())]
        while pending:
            index, path = pending.pop()
            if index == source:
                yield path
            for edge in reversed(self.nodes[index].edges):
                if edge.source in dependents:
                    pending.append((edge.source, (*path, edge)))


def build_chain_graph(formula: Formula, point: FloatArray, output: int = 0) -> ChainGraph:
    """Return the graph of `formula.outputs[output]` at `point`, without stability rewrites."""
    root = formula.outputs[output]
    indices = _index_nodes(root, formula.variables)
    partials = {node: _build_partials(node, indices) for node in indices}
    variable_values = dict(zip(formula.variables, map(float, point), strict=True))

    def evaluate_node(node: Expr, args: list[float]) -> float:
        if node.args:
            return evaluate_op(node.op, args)
        return variable_values[node.name] if node.op == "symbol" else node.value

    partial_exprs = (expr for pairs in partials.values() for _, expr in pairs)
    values = fold_graph([root, *partial_exprs], evaluate_node)

    def is_blocked(node: Expr, partial: Expr) -> bool:
        if has_apex(node) and values[node] == 0:
            return True
        return is_number(partial, 0) or (node.op in BRANCHING_OPS and values[partial] == 0)

    derivatives = {root: 1.0}
    for node in reversed(indices):
        for arg, partial in partials[node]:
            if node in derivatives and not is_blocked(node, partial):
                derivatives[arg] = derivatives.get(arg, 0.0) + derivatives[node] * values[partial]

    chain_nodes: list[ChainNode] = []
    for node, index in indices.items():
        edges = tuple(
            ChainEdge(indices[arg], index, partial, values[partial], is_blocked(node, partial))
            for arg, partial in partials[node]
        )
        level = max((chain_nodes[edge.source].level + 1 for edge in edges), default=0)
        chain_nodes.append(ChainNode(node, values[node], derivatives.get(node, 0.0), edges, level))
    adjoints = {node.expr.name: node.derivative for node in chain_nodes if node.expr.op == "symbol"}
    gradient = tuple(adjoints.get(name, 0.0) for name in formula.variables)
    return ChainGraph(tuple(chain_nodes), gradient)


def _build_partials(node: Expr, dependent: Container[Expr]) -> list[tuple[Expr, Expr]]:
    """Return (argument, partial derivative) for each argument of `node` in `dependent`."""
    # Placeholders keep the derivative 2u of u² at u = 2x from being simplified to 4x.
    placeholders = {arg: make_symbol("") for arg in node.args if arg in dependent}
    isolated = replace(node, args=tuple(placeholders.get(arg, arg) for arg in node.args))
    originals = {isolated: node, **{placeholder: arg for arg, placeholder in placeholders.items()}}

    def restore_node(item: Expr, args: list[Expr]) -> Expr:
        return originals.get(item) or replace(item, args=tuple(args))

    indices = [index for index, arg in enumerate(node.args) if arg in dependent]
    partials = {index: build_partial(isolated, index) for index in indices}
    restored = fold_graph(partials.values(), restore_node)
    return [(node.args[index], restored[partial]) for index, partial in partials.items()]


def _index_nodes(root: Expr, variables: tuple[str, ...]) -> dict[Expr, int]:
    """Return an index for each of `variables` in order, then for each node that depends on one."""
    order = sort_topologically([root])
    symbols = sorted((n for n in order if n.op == "symbol"), key=lambda n: variables.index(n.name))
    indices = {node: index for index, node in enumerate(symbols)}
    for node in order:
        if node is root or any(arg in indices for arg in node.args):
            indices.setdefault(node, len(indices))
    return indices
