"""Fits a chain graph into a small grid by collapsing operations into the nodes that use them."""

from collections.abc import Collection
from dataclasses import dataclass

from gd_desktop.core.calculus.chain_graph import ChainEdge, ChainGraph, ChainNode
from gd_desktop.core.common.cancellation import check_cancelled

_MAX_CANDIDATES = 80  # more nodes than any grid shows; each candidate costs a pass over the graph


@dataclass(frozen=True)
class CollapsedGraph:
    graph: ChainGraph
    is_collapsed: tuple[bool, ...]  # for each node, whether it represents several operations
    hidden_count: int


def select_visible_nodes(
    graph: ChainGraph, variable: str, max_columns: int, max_rows: int
) -> tuple[int, ...]:
    """Return indices to show: the output, variables near `variable`, and operations that fit."""
    nodes, last = graph.nodes, len(graph.nodes) - 1
    if _fits_in_grid(graph, range(len(nodes)), max_columns, max_rows):
        return tuple(range(len(nodes)))
    variables = [index for index, node in enumerate(nodes) if node.expr.op == "symbol"]
    selected = next((index for index in variables if nodes[index].expr.name == variable), 0)
    first = max(min(selected - max_rows // 2, len(variables) - max_rows), 0)
    visible = {*variables[first : first + max_rows], last}

    depends_on_selected = graph.find_dependents({selected})
    depths, partial_sums = {last: 0}, set()
    for index in range(last, -1, -1):
        for edge in nodes[index].edges:
            is_partial_sum = {nodes[index].expr.op, nodes[edge.source].expr.op} <= {"add", "sub"}
            if is_partial_sum:
                partial_sums.add(edge.source)
            depths.setdefault(edge.source, depths[index] + (not is_partial_sum))
    eligible = graph.find_dependents(visible - {last}) - visible - partial_sums
    candidates = sorted(eligible, key=lambda k: (k not in depends_on_selected, depths[k], k))
    for index in candidates[:_MAX_CANDIDATES]:
        check_cancelled()
        if _fits_in_grid(graph, visible | {index}, max_columns, max_rows):
            visible.add(index)
    return tuple(sorted(visible))


def collapse_graph(graph: ChainGraph, visible: tuple[int, ...]) -> CollapsedGraph:
    """Return `graph` reduced to the `visible` nodes. The products along paths keep their sums."""
    new_indices = {index: new_index for new_index, index in enumerate(visible)}
    # Each node's derivatives with respect to the nearest visible nodes; None if fully blocked.
    node_partials: list[dict[int, float | None]] = []
    nodes: list[ChainNode] = []
    is_collapsed = []
    for index, node in enumerate(graph.nodes):
        derivatives: dict[int, float | None] = {}
        for edge in node.edges:
            is_visible = edge.source in new_indices
            upstream = {edge.source: 1.0} if is_visible else node_partials[edge.source]
            for source, derivative in upstream.items():
                total = derivatives.setdefault(source, None)
                if derivative is not None and not edge.is_blocked:
                    derivatives[source] = (total or 0.0) + edge.partial * derivative
        node_partials.append(derivatives)
        if index not in new_indices:
            continue
        is_collapsed.append(any(edge.source not in new_indices for edge in node.edges))
        is_direct = not is_collapsed[-1] and len(derivatives) == len(node.edges)
        formulas = {edge.source: edge.partial_expr for edge in node.edges if is_direct}
        edges = tuple(
            ChainEdge(new_indices[k], len(nodes), formulas.get(k), total or 0.0, total is None)
            for k, total in derivatives.items()
        )
        level = max((nodes[edge.source].level + 1 for edge in edges), default=bool(node.edges))
        nodes.append(ChainNode(node.expr, node.value, node.derivative, edges, level))
    collapsed = ChainGraph(tuple(nodes), graph.gradient)
    return CollapsedGraph(collapsed, tuple(is_collapsed), len(graph.nodes) - len(visible))


def _fits_in_grid(graph: ChainGraph, visible: Collection[int], columns: int, rows: int) -> bool:
    next_columns: list[int] = []  # for each node, the first column available to its dependents
    counts = [0] * columns
    for index, node in enumerate(graph.nodes):
        level = max((next_columns[edge.source] for edge in node.edges), default=0)
        if index in visible:
            level = max(level, bool(node.edges))
            if level == columns or counts[level] == rows:
                return False
            counts[level] += 1
        next_columns.append(level + (index in visible))
    return True
