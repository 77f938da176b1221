"""Shows the forward and backward pass of the chain rule on the formula's computation graph."""

from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from gd_desktop.core.calculus.chain_graph import ChainEdge, build_chain_graph, compute_path_product
from gd_desktop.core.calculus.graph_collapse import collapse_graph, select_visible_nodes
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.formula.formula import Formula
from gd_desktop.core.formula.printing import estimate_text_length, format_inline
from gd_desktop.document.model import view_options
from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.math_layout import Box, Fraction, Group, Math, Paragraph, Text
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.calculus.base import EquationView, bind_job, get_digits, get_int_option
from gd_desktop.ui.views.calculus.chain_layout import (
    COLUMN_WIDTH,
    ROW_HEIGHT,
    ChainDiagram,
    build_diagram_layers,
    get_flow_state,
)
from gd_desktop.ui.views.calculus.matrix_formatting import format_factor, truncate_name
from gd_desktop.ui.widgets.factories import ValueComboBox, create_button, create_label
from gd_desktop.ui.widgets.sliders import Slider

_MAX_PATHS = 3  # lines of path products that fit in the equation panel
_MAX_TITLE_LENGTH, _MAX_DEFINITION_LENGTH = 16, 60


class ChainView(EquationView):
    max_panel_fraction = 0.36

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plot = self.create_plot(tr("Graph of operations"), is_movable=False)
        self.plot.x_axis.hide()
        self.plot.y_axis.hide()
        self.plot_layout.addWidget(self.plot)
        set_variable = partial(self.set_option, view_options.CHAIN_VARIABLE)
        self.variable_choice = ValueComboBox(tr("Variable"), set_variable)
        self.flow_slider = Slider(tr("Flow"), self._set_flow_step)
        self.flow_slider.setPageStep(1)
        self.previous_button = create_button(
            "◀", lambda: self._move_flow(-1), name=tr("Previous node")
        )
        self.next_button = create_button("▶", lambda: self._move_flow(1), name=tr("Next node"))
        flow_controls = (self.previous_button, self.next_button, self.flow_slider)
        self.add_controls(create_label(tr("Flow")), *flow_controls, self.variable_choice)
        self._request_diagram = bind_job(self.create_job(), _build_diagram)

    def show_frame(self, frame: FrameState) -> None:
        function, theme, digits = frame.prepared_problem.function, frame.theme, get_digits(frame)
        assert function
        names = function.variables
        if (variable := frame.view.get_option(view_options.CHAIN_VARIABLE)) not in names:
            variable = names[0]
        self.variable_choice.set_items({name: f"∂f/∂{truncate_name(name)}" for name in names})
        self.variable_choice.set_value(variable)
        self.variable_choice.setVisible(len(names) > 1)
        max_columns = max(int(self.width() / (COLUMN_WIDTH * theme.scale)), 3)
        max_rows = max(int(0.54 * self.height() / (ROW_HEIGHT * theme.scale)), 2)
        args = (function.formula, frame.record.theta, variable, (max_columns, max_rows))
        if not (diagram := self._request_diagram(*args)):
            return
        nodes = diagram.graph.nodes
        flow_step = get_int_option(frame, view_options.CHAIN_STEP, 0, 2 * len(nodes))
        self.flow_slider.set_value(flow_step, maximum=2 * len(nodes))
        input_indices = (k for k, node in enumerate(nodes) if node.expr.op == "symbol")
        variable_index = next((k for k in input_indices if nodes[k].expr.name == variable), -1)
        self.plot.set_theme(theme)
        layers = build_diagram_layers(diagram, flow_step, variable_index, theme, digits)
        self.plot.set_layers(layers)
        equations = _ChainEquations(diagram, theme, digits)
        self.show_equations(frame, equations.build_paragraphs(flow_step, variable_index))

    def _move_flow(self, delta: int) -> None:
        self._set_flow_step((self.flow_slider.value() + delta) % (self.flow_slider.maximum() + 1))

    def _set_flow_step(self, flow_step: int) -> None:
        is_last = flow_step == self.flow_slider.maximum()
        option = view_options.CHAIN_STEP
        self.set_option(option, option.default if is_last else float(flow_step))


@lru_cache(maxsize=4)
def _select_nodes(formula: Formula, variable: str, grid_size: tuple[int, int]) -> tuple[int, ...]:
    """Return the nodes that fit in `grid_size` (columns, rows). They do not depend on the point."""
    graph = build_chain_graph(formula, np.ones(len(formula.variables)))
    return select_visible_nodes(graph, variable, *grid_size)


def _build_diagram(
    formula: Formula, theta: FloatArray, variable: str, grid_size: tuple[int, int]
) -> ChainDiagram:
    visible_nodes = _select_nodes(formula, variable, grid_size)
    collapsed = collapse_graph(build_chain_graph(formula, theta), visible_nodes)
    nodes, initials = collapsed.graph.nodes, {name[0] for name in formula.variables}
    letter = next((letter for letter in "uvwzpq" if letter not in initials), "ν")
    names = [truncate_name(node.expr.name) for node in nodes if node.expr.op == "symbol"]
    input_count = len(names)
    names += [f"{letter}_{{{k + 1}}}" for k in range(len(nodes) - input_count - 1)]
    names += ["f"] * (len(nodes) > input_count)
    aliases = {node.expr: name for node, name in zip(nodes, names, strict=True)}
    titles = names[:input_count] + [
        f"{aliases[node.expr]} = {_format_operation(node.expr, aliases, _MAX_TITLE_LENGTH)}"
        for node in nodes[input_count:]
    ]
    return ChainDiagram(collapsed, names, titles)


def _format_operation(expr: Expr, aliases: dict[Expr, str], max_length: int) -> str:
    """Return `expr` in terms of named nodes. Above `max_length`, other operands become ⋯."""
    text = format_inline(expr, aliases) if estimate_text_length(expr) < 20_000 else None
    if text and sum(letter not in "_^{}" for letter in text) <= max_length:
        return text
    return format_inline(expr, {arg: aliases.get(arg, "⋯") for arg in expr.args})


class _ChainEquations:
    """Builds the active node's equations or, after the last step, the product along each path."""

    def __init__(self, diagram: ChainDiagram, theme: Theme, digits: int) -> None:
        self.theme, self.digits = theme, digits
        self.graph, self.names = diagram.graph, diagram.names
        self.aliases = {node.expr: self.names[k] for k, node in enumerate(self.graph.nodes)}

    def build_paragraphs(self, flow_step: int, variable_index: int) -> list[Paragraph]:
        node_count = len(self.graph.nodes)
        active_index = get_flow_state(node_count, flow_step)[2]
        if flow_step == 0:
            note = tr("Values flow forward first, and then derivatives flow back.")
            return [self._build_note(note)]
        if active_index is not None and flow_step <= node_count:
            return self._build_forward_step(active_index)
        if active_index is not None:
            return self._build_backward_step(active_index)
        gradient_text = format_vector(self.graph.gradient, self.digits, 4)
        gradient = Math(f"∇f = {gradient_text}", self.theme.gradient)
        if variable_index < 0:
            return [self._build_note(tr("f does not depend on this variable.")), [gradient]]
        *products, total = self._build_path_products(variable_index)
        return [*products, [*total, self._build_math("  "), gradient]]

    def _build_note(self, text: str) -> Paragraph:
        return [Text(text, self.theme.muted)]

    def _build_math(self, text: str) -> Math:
        return Math(text, self.theme.text)

    def _build_adjoint(self, index: int) -> Fraction:
        return Fraction("∂f", f"∂{self.names[index]}", self.theme.gradient)

    def _build_partial(self, edge: ChainEdge) -> Fraction:
        target, source = self.names[edge.target], self.names[edge.source]
        return Fraction(f"∂{target}", f"∂{source}", self.theme.text)

    def _build_forward_step(self, index: int) -> list[Paragraph]:
        node, left = self.graph.nodes[index], self.names[index]
        if node.expr.args:
            left += f" = {_format_operation(node.expr, self.aliases, _MAX_DEFINITION_LENGTH)}"
        value = Math(f"= {format_number(node.value, self.digits)}", self.theme.accent)
        note = self._build_note(tr("Forward: each value comes from those before it."))
        return [[self._build_math(left), value], note]

    def _build_backward_step(self, index: int) -> list[Paragraph]:
        nodes = self.graph.nodes
        edges = [edge for node in nodes for edge in node.edges if edge.source == index]
        terms, products = [], []
        for k, edge in enumerate(edges):
            sign, adjoint = "+" if k else "=", self._build_adjoint(edge.target)
            terms.append(Group([self._build_math(sign), adjoint, self._build_partial(edge)]))
            factors = self._format_terms([nodes[edge.target].derivative, edge.partial], " · ")
            products.append(self._build_math(f"{sign} {factors}"))
        derivative = format_number(nodes[index].derivative, self.digits)
        total = Math(f"= {derivative}", self.theme.gradient)
        note = self._build_note(tr("Backward: f changes at the rate 1 with itself."))
        equation = [self._build_adjoint(index), *terms, *products, total]
        return [equation, list(map(self._build_local_derivative, edges)) or note]

    def _build_local_derivative(self, edge: ChainEdge) -> Box:
        text = f"= {format_number(edge.partial, self.digits)}    "
        if (formula := edge.partial_expr) is not None and formula.op != "number":
            text = f"= {self.aliases.get(formula) or format_inline(formula, self.aliases)} {text}"
        return Group([self._build_partial(edge), self._build_math(text)])

    def _format_terms(self, values: Iterable[float], operator: str) -> str:
        return operator.join(format_factor(value, self.digits) for value in values)

    def _build_path_products(self, variable_index: int) -> list[Paragraph]:
        theme, total = self.theme, self.graph.nodes[variable_index].derivative
        paths = list(filter(None, islice(self.graph.iter_paths(variable_index), _MAX_PATHS + 1)))
        listed_paths = paths if len(paths) < _MAX_PATHS else paths[: _MAX_PATHS - 1]
        paragraphs: list[Paragraph] = []
        products = list(map(compute_path_product, listed_paths))
        for path, product in zip(listed_paths, products, strict=True):
            text = f"= {format_number(product, self.digits)}"
            if len(path) > 1:
                text = f"= {self._format_terms((edge.partial for edge in path), ' · ')} {text}"
            partials = Group(list(map(self._build_partial, path)), gap=3)
            paragraphs.append([partials, self._build_math(text)])
        result: list[Box] = [Math(f"∂f/∂{self.names[variable_index]} =", theme.gradient)]
        if len(paths) > 1:
            result.append(self._build_math(self._format_terms(products, " + ")))
            if len(paths) > len(listed_paths):
                remainder = format_factor(total - sum(products), self.digits)
                result.append(self._build_math(f"+ {remainder}"))
                result.append(Text(tr("(the remaining paths)"), theme.muted))
            result.append(self._build_math("="))
        return [*paragraphs, [*result, Math(format_number(total, self.digits), theme.gradient)]]
