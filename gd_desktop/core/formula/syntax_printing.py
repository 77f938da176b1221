"""Formats a syntax tree as LaTeX, so that definitions, matrices and sums appear as written."""

from collections.abc import Sequence

from gd_desktop.core.formula.latex_names import format_latex_name
from gd_desktop.core.formula.printing import format_latex
from gd_desktop.core.formula.syntax import Definition, Node

_MAX_STACKED_ROWS = 2  # a taller matrix would be illegible in a line of text
_STRUCTURED_KINDS = frozenset({"sum", "product", "norm", "transpose", "cases", "index", "list"})
_OPERATORS = {
    **dict.fromkeys(("*", "·", "@"), r" \cdot "),
    "": r"\,",
    "./": "/",
    ".*": r" \odot ",
    "×": r" \times ",
    "==": "=",
    "<": r" \lt ",
    ">": r" \gt ",
}


def is_structured(statements: Sequence[Definition]) -> bool:
    """Return whether the scalar graph of `statements` would differ from what was written."""
    return len(statements) > 1 or any(
        node.kind in _STRUCTURED_KINDS
        for statement in statements
        for node in statement.body.iter_nodes()
    )


def format_definition(definition: Definition) -> str:
    """Return `definition`, which has a name, as a LaTeX equation."""
    parameters = ", ".join(map(format_latex_name, definition.parameters))
    heading = format_latex_name(definition.names[0]) + (f"({parameters})" if parameters else "")
    return f"{heading} = {format_syntax(definition.body)}"


def format_syntax(node: Node) -> str:
    """Return `node` as LaTeX, without outer brackets."""
    return _format_node(node.strip_groups())


def _format_node(node: Node) -> str:
    children = node.children
    match node.kind:
        case "number":
            assert node.expr
            latex = format_latex(node.expr)
            return f"({latex})" if r"\times" in latex else latex
        case "name" | "quoted":
            return r"\hat{y}" if node.text == "ŷ" else format_latex_name(node.text)
        case "group":
            if node.text == "{" and children[0].kind in ("name", "fraction", "call", "cases"):
                return _format_node(children[0])
            return rf"\left({format_syntax(node)}\right)"
        case "negation":
            return "{-}" + _format_node(children[0])
        case "terms" | "factors" | "comparison":
            return _format_chain(node)
        case "logical":
            return rf"\text{{ {node.text} }}".join(map(_format_node, children))
        case "fraction":
            return rf"\frac{{{format_syntax(children[0])}}}{{{format_syntax(children[1])}}}"
        case "power" if node.text == "function":
            return _format_call(children[0], f"^{{{format_syntax(children[1])}}}")
        case "power" if children[0].strip_groups().kind == "fraction":
            return rf"\left({format_syntax(children[0])}\right)^{{{format_syntax(children[1])}}}"
        case "power":
            return f"{{{_format_node(children[0])}}}^{{{format_syntax(children[1])}}}"
        case "transpose" if children[0].kind == "list" and children[0].children[0].kind != "list":
            return _format_node(children[0])
        case "transpose":
            return rf"{{{_format_node(children[0])}}}^{{\top}}"
        case "abs":
            return rf"\left|{format_syntax(children[0])}\right|"
        case "norm":
            order = (
                format_syntax(children[1]) if children[1:] else node.text.replace("inf", r"\infty")
            )
            return rf"\left\|{format_syntax(children[0])}\right\|" + (f"_{{{order}}}" * bool(order))
        case "index":
            template = {"_": "{%s}_{%s}", "^": "{%s}^{(%s)}", "[": "%s[%s]"}[node.text]
            return template % (_format_node(children[0]), _join_nodes(children[1:]))
        case "sum" | "product":
            return _format_sum(node)
        case "list":
            return _format_list(node)
        case "cases":
            return _format_cases(node)
    return _format_call(node)


def _format_chain(node: Node) -> str:
    """Return the operands with their operators. 1/2 x is shown as a fraction times x."""
    latex = _format_node(node.children[0])
    for index, operator in enumerate(node.operators):
        operand = node.children[index + 1]
        if operator in ("/", "./"):
            numerator = format_syntax(node.children[0]) if index == 0 else latex
            latex = rf"\frac{{{numerator}}}{{{format_syntax(operand)}}}"
        else:
            right = _format_node(operand)
            is_mixed_number = latex[-1].isdigit() and right.startswith(r"\frac")
            if not operator and (is_mixed_number or right.lstrip("{")[0].isdigit()):
                operator = "*"
            latex += _OPERATORS.get(operator, f" {operator} ") + right
    return latex


def _format_call(node: Node, exponent: str = "") -> str:
    arguments = _join_nodes(node.children)
    if node.kind == "user_call":
        name = format_latex_name(node.text)
    elif node.text in ("array", "tensor"):
        return arguments
    elif node.text == "sqrt" and not exponent:
        return rf"\sqrt{{{arguments}}}"
    else:
        name = r"\sigma" if node.text == "sigmoid" else rf"\mathrm{{{node.text}}}"
    return rf"{name}{exponent}\left({arguments}\right)"


def _format_sum(node: Node) -> str:
    body, *limits = node.children
    lower = node.text and format_latex_name(node.text) + (
        f"={format_syntax(limits[0])}" if limits else ""
    )
    latex = r"\sum" if node.kind == "sum" else r"\prod"
    latex += f"_{{{lower}}}" if lower else ""
    latex += f"^{{{format_syntax(limits[1])}}}" if limits[1:] else ""
    return f"{latex} {_format_node(body)}"


def _format_list(node: Node) -> str:
    if any(row.kind != "list" for row in node.children):
        return rf"\left({_join_nodes(node.children)}\right)"
    if len(node.children) > _MAX_STACKED_ROWS:
        return (
            r"\left[" + r";\ ".join(_join_nodes(row.children) for row in node.children) + r"\right]"
        )
    rows = (" & ".join(map(format_syntax, row.children)) for row in node.children)
    return r"\begin{bmatrix}" + r" \\ ".join(rows) + r"\end{bmatrix}"


def _format_cases(node: Node) -> str:
    parts = list(map(format_syntax, node.children))
    conditions = [rf"\ \text{{if}}\ {part}" for part in parts[1::2]] + [r"\ \text{otherwise}"]
    branches = (value + condition for value, condition in zip(parts[::2], conditions, strict=False))
    return r"\left(" + r";\ \ ".join(branches) + r"\right)"


def _join_nodes(nodes: Sequence[Node]) -> str:
    return ", ".join(map(format_syntax, nodes))
