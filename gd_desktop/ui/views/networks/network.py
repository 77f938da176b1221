"""Shows a network's predictions in feature space, beside its diagram."""

from collections.abc import Sequence

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.document.explanation import unit_activations
from gd_desktop.document.explanation.unit_activations import Unit, UnitResponse, get_unit_name
from gd_desktop.document.model import view_options
from gd_desktop.document.model.snapshot import StepSnapshot
from gd_desktop.ui.rendering.layers import LayerStack, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry, paint_legend
from gd_desktop.ui.state.frame_builder import StepJob
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.run_layers import LastResultCache
from gd_desktop.ui.views.data.feature_space import FeatureSpaceView
from gd_desktop.ui.views.networks import graph_layout
from gd_desktop.ui.views.networks.graph_layout import NetworkLayout, build_network_layout
from gd_desktop.ui.widgets.factories import ValueComboBox, create_checkbox, create_label, create_row

_UNIT_SQUARE = Bounds2D(0, 1, 0, 1)


class NetworkView(BaseView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.features = self.add_subview(FeatureSpaceView(session))
        self.diagram = self.add_subview(NetworkDiagram(session, self.features))
        columns = create_row(self.features, self.diagram)
        columns.setStretch(0, 1)
        columns.setStretch(1, 1)
        self.box_layout.addLayout(columns)

    def get_overlay_toggles(self, frame: FrameState) -> Sequence[OverlayToggle]:
        return self.features.get_overlay_toggles(frame)

    def show_frame(self, frame: FrameState) -> None:
        self.features.set_frame(frame)
        self.diagram.set_frame(frame)


class NetworkDiagram(BaseView):
    """The selected run's network. A unit's response uses the axes of `feature_space`."""

    def __init__(self, session: Session, feature_space: FeatureSpaceView) -> None:
        super().__init__(session)
        self._feature_space = feature_space
        self.summary_label = create_label(role="heading", wraps=True)
        self.backward_switch = create_checkbox(tr("Gradients flowing back"), self._set_backward)
        self.unit_choice = ValueComboBox(tr("The unit whose response is shown"), self._select_unit)
        self.unit_choice.setMinimumWidth(100)
        self.plot = self.create_plot(tr("Network"), is_movable=False)
        self.plot.x_axis.hide()
        self.plot.y_axis.hide()
        self.plot.set_bounds(_UNIT_SQUARE)
        self.plot.clicked.connect(self._on_click)
        self.summary_label.setContentsMargins(6, 4, 0, 0)
        self.box_layout.addWidget(self.summary_label)
        self.box_layout.addWidget(self.plot, 1)
        self.box_layout.addLayout(create_row(self.backward_switch, None, self.unit_choice))
        self.figure.parts.append(self.summary_label)
        self.figure.controls += [self.backward_switch, self.unit_choice]
        self.network_layout: NetworkLayout | None = None
        self.response_job: StepJob[UnitResponse] = session.evaluation.frame_builder.create_step_job(
            self
        )
        self.response_job.result_ready.connect(self.refresh)
        self._layout_cache, self._controls_cache = LastResultCache(), LastResultCache()

    def show_frame(self, frame: FrameState) -> None:
        fit, theme, record = frame.prepared_problem.fit, frame.theme, frame.record
        transform = self.plot.viewport_transform
        assert fit
        self.plot.set_theme(theme)
        size = (transform.width, transform.height)
        layout = self._layout_cache.get_or_compute(build_network_layout, fit, size, theme)
        self.network_layout = layout
        is_backward = frame.view.get_option(view_options.BACKWARD_PASS)
        unit_option = frame.view.get_option(view_options.PINNED_UNIT)
        pinned_unit = next((unit for unit in layout.units if unit == unit_option), None)
        self._controls_cache.get_or_compute(self._show_controls, layout, pinned_unit)
        self.backward_switch.setChecked(is_backward)

        pointer = self.plot.pointer
        unit = (None if pointer is None else layout.find_unit_at(pointer, transform)) or pinned_unit
        parameters = record.batch_gradient if is_backward else record.theta
        weights, biases, max_weight = graph_layout.normalize_parameters(layout, parameters)
        flow_step = record.step if is_backward else None
        layers = [
            bind_layer(graph_layout.paint_edges, layout, weights, unit, flow_step),
            bind_layer(graph_layout.paint_biases, layout, biases, unit),
        ]
        if unit:
            args = (fit, unit, self._get_feature_axes(fit))
            response = self.response_job.submit_for_step(frame, _compute_frame_response, *args)
            if response and response.unit == unit and self.response_job.result_args[1] is fit:
                layers.append(bind_layer(graph_layout.paint_response, layout, response))
        else:
            self.response_job.cancel()
            legend = _build_legend(frame, layout, is_backward, max_weight)
            layers.append(bind_layer(paint_legend, legend))
        outline = bind_layer(graph_layout.paint_outline, layout)
        self.plot.set_layers(LayerStack(background=[outline], dynamic=layers))

    def _show_controls(self, layout: NetworkLayout, pinned_unit: Unit | None) -> None:
        network = unit_activations.get_network(layout.fit)
        self.summary_label.setText(unit_activations.describe_network(network))
        titles = {unit: get_unit_name(layout.fit, unit)[:12] for unit in layout.units if unit.layer}
        self.unit_choice.set_items({None: tr("Unit…")} | titles)
        self.unit_choice.set_value(pinned_unit)

    def _get_feature_axes(self, fit: DataObjective) -> tuple[int, int]:
        state = self._feature_space.predictions
        return state.scatter_data.axes if state and state.scatter_data.fit is fit else (0, 1)

    def _set_backward(self, is_backward: bool) -> None:
        self.set_option(view_options.BACKWARD_PASS, is_backward)

    def _on_click(self, point: FloatArray) -> None:
        if self.network_layout:
            self._select_unit(self.network_layout.find_unit_at(point, self.plot.viewport_transform))

    def _select_unit(self, unit: Unit | None) -> None:
        self.set_option(view_options.PINNED_UNIT, tuple(map(float, unit or ())))


def _compute_frame_response(
    snapshot: StepSnapshot, fit: DataObjective, unit: Unit, axes: tuple[int, int]
) -> UnitResponse:
    return unit_activations.compute_response(fit, snapshot.record.theta, unit, axes)


def _build_legend(
    frame: FrameState, layout: NetworkLayout, is_backward: bool, max_weight: float
) -> list[LegendEntry]:
    positive, negative = graph_layout.get_sign_colors(frame.theme)
    name, muted = "∂f/∂w" if is_backward else "w", frame.theme.muted
    return [
        LegendEntry("line", positive, f"{name} > 0"),
        LegendEntry("line", negative, f"{name} < 0"),
        *[LegendEntry(0, muted, tr("bias"))] * bool(layout.bias_indices),
        LegendEntry("none", muted, tr("widest {size}", size=format_number(max_weight, 2))),
    ]
