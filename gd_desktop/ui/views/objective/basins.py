"""Basins of attraction of the selected run: a map, or a strip under the curve."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor

from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.core.common.number_format import format_vector
from gd_desktop.core.sampling.contours import ContourMap
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.swarm import DIVERGED, ELSEWHERE, UNDEFINED, UNFINISHED, Basins
from gd_desktop.document.model import view_options
from gd_desktop.document.model.multistart import (
    BasinMap,
    SolverSpec,
    compute_coarse_basins,
    refine_basins,
)
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.objective_layers import convert_to_qimage, paint_hatching
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.curve import CurveView
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers, PlotOverlay
from gd_desktop.ui.views.objective.multistart_overlay import MultistartOverlay
from gd_desktop.ui.workers.worker import Job, JobPriority

_SHADE_COUNT = 48
_OPACITIES = np.linspace(0.72, 0.22, _SHADE_COUNT)
_MAX_LEGEND_ENDS = 6
_SQUARE = 1
_STRIP_PIXELS, _LEGEND_PIXELS = 12, 32


class BasinMapLoader:
    """Holds the finest map so far. The coarse map has its own, higher-priority job."""

    def __init__(self, view: BaseView) -> None:
        self._coarse_job: Job[BasinMap] = view.create_job(JobPriority.TEXT)
        self._fine_job: Job[BasinMap] = view.create_job(JobPriority.BACKGROUND)
        self.basin_map: BasinMap | None = None

    def request_map(self, frame: FrameState, plot: Plot, layers: OverlayLayers) -> BasinMap | None:
        self.basin_map = None
        if not frame.is_result_visible(frame.run):
            self.cancel()
            note = tr("The basins stay hidden until the run has ended.")
            layers.above.append(bind_layer(Canvas.draw_caption, note, frame.theme.muted))
            return None
        solver_spec = SolverSpec.from_solver(frame.run.solver)
        bounds, aspect = plot.bounds, plot.aspect
        if frame.prepared_problem.variable_count == 1:
            bounds, aspect = bounds._replace(bottom=0, top=1), 1
        coarse = self._coarse_job.submit(compute_coarse_basins, solver_spec, bounds, aspect)
        if not coarse or self._coarse_job.result_args[0].objective is not frame.objective:
            self._fine_job.cancel()
            return None
        fine = self._fine_job.submit(refine_basins, self._coarse_job.result_args[0], coarse, aspect)
        self.basin_map = fine if fine and self._fine_job.is_current else coarse
        layers.legend_entries += _build_legend_entries(self.basin_map, frame.theme)
        return self.basin_map

    def cancel(self) -> None:
        self._coarse_job.cancel()
        self._fine_job.cancel()


class BasinMapOverlay(PlotOverlay[ContourView]):
    def __init__(self, view: ContourView) -> None:
        super().__init__(view)
        self.loader = BasinMapLoader(view)

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        if basin_map := self.loader.request_map(frame, self.view.plot, layers):
            layers.contour_opacity = 0  # the map covers it
            layers.background.append(bind_layer(_paint_map, basin_map, self.view.contours.result))


class BasinsView(ContourView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plot.setAccessibleName(tr("Basins"))
        self.basin_overlay = BasinMapOverlay(self)
        self.plot_overlays = [self.basin_overlay, MultistartOverlay(self)]

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        toggles = super().get_overlay_toggles(frame)
        return [toggle for toggle in toggles if toggle.option != view_options.GRADIENT_FIELD]

    def show_frame(self, frame: FrameState) -> None:
        view = frame.view.with_option(view_options.GRADIENT_FIELD, False)
        super().show_frame(replace(frame, view=view))


class BasinStripOverlay(PlotOverlay[CurveView]):
    def __init__(self, view: CurveView) -> None:
        super().__init__(view)
        self.loader = BasinMapLoader(view)

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        return [OverlayToggle(view_options.BASINS, tr("Basins"))]

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        if not frame.view.get_option(view_options.BASINS):
            self.loader.cancel()
        elif basin_map := self.loader.request_map(frame, self.view.plot, layers):
            layers.static.append(bind_layer(_paint_strip, basin_map))


def get_basin_color(label: int, theme: Theme) -> QColor:
    """Return the color of basin `label`, never the first run's, so that its path stands out."""
    status_colors = {DIVERGED: theme.muted, UNFINISHED: theme.border, ELSEWHERE: theme.contour}
    if label < 0:
        return QColor(status_colors.get(label, theme.card))
    palette = (*theme.runs[2:0:-1], *theme.runs[3:6], theme.gradient)
    if label < len(palette):
        return QColor(palette[label])
    return QColor.fromHslF(label * 0.381966 % 1, 0.6, QColor(palette[1]).lightnessF()).toRgb()


def _compute_rgba(basins: Basins, theme: Theme) -> np.ndarray:
    """Return RGBA per start of `basins`: fainter with more steps, transparent if undefined."""
    labels = range(ELSEWHERE, len(basins.ends))
    colors = np.array([get_basin_color(label, theme).toTuple() for label in labels])
    background = np.array(QColor(theme.card).toTuple())
    blended = background + _OPACITIES[:, None] * (colors[:, None] - background)
    table = blended.round().astype(np.uint8)
    table[labels.index(UNDEFINED)] = 0
    shades, has_converged = np.full(basins.labels.shape, _SHADE_COUNT // 4), basins.labels >= 0
    if has_converged.any():
        log_steps = np.log1p(basins.steps[has_converged], dtype=np.float32)
        low, high = np.quantile(log_steps[:: 1 + len(log_steps) // 4000], [0.02, 0.98])
        fractions = ((log_steps - low) / (high + 0.05 - low)).clip(0, 1)
        shades[has_converged] = fractions * (_SHADE_COUNT - 1)
    rows = (basins.labels - labels.start) * _SHADE_COUNT + shades
    return np.asarray(table.reshape(-1, 4).take(rows, axis=0))


def _paint_colors(canvas: Canvas, basins: Basins, bounds: Bounds2D, rect: QRectF) -> None:
    canvas.painter.fillRect(rect, QColor(canvas.theme.card))
    if (basins.labels == UNDEFINED).any():
        paint_hatching(canvas, rect)
    canvas.draw_image(convert_to_qimage(_compute_rgba(basins, canvas.theme)), bounds)


def _paint_map(canvas: Canvas, basin_map: BasinMap, contours: ContourMap | None) -> None:
    _paint_colors(canvas, basin_map.basins, basin_map.bounds, canvas.rect)
    if contours:
        canvas.draw_segments(contours.segments, with_alpha(canvas.theme.text, 0.16))
    radius = 5 if len(basin_map.basins.ends) <= _MAX_LEGEND_ENDS else 2.5
    for label, end in enumerate(basin_map.basins.ends):
        canvas.draw_marker(end, _SQUARE, get_basin_color(label, canvas.theme), radius)


def _paint_strip(canvas: Canvas, basin_map: BasinMap) -> None:
    height = _STRIP_PIXELS * canvas.scale
    rect = QRectF(0, canvas.height - _LEGEND_PIXELS * canvas.scale - height, canvas.width, height)
    top, bottom = canvas.from_pixels([(0, rect.top()), (0, rect.bottom())])[:, 1]
    _paint_colors(canvas, basin_map.basins, basin_map.bounds._replace(bottom=bottom, top=top), rect)
    for label, (x,) in enumerate(basin_map.basins.ends):
        color = get_basin_color(label, canvas.theme)
        canvas.draw_marker((x, (top + bottom) / 2), _SQUARE, color, 4.5)


def _build_legend_entries(basin_map: BasinMap, theme: Theme) -> list[LegendEntry]:
    ends, labels, limit = basin_map.basins.ends, basin_map.basins.labels, basin_map.basins.limit
    create_note = partial(LegendEntry, "none", theme.muted)
    entries, texts = [], {}
    if ends.shape[1] == 1:  # the strip marks its endpoints; a second legend row would cover it
        entries.append(create_note(tr("strip: where each start ends")))
    elif len(ends) > _MAX_LEGEND_ENDS:
        entries.append(create_note(tr("{count} ends, each in its own colour", count=len(ends))))
    else:
        decimals = 3 - int(np.log10(basin_map.bounds.right - basin_map.bounds.left))
        for label, end in enumerate(ends.round(decimals)):
            texts[label] = tr("to {end}", end=format_vector(end, 3))
    timeout = create_plural_message("not there after {n} step", "not there after {n} steps", limit)
    statuses = {DIVERGED: tr("diverges"), UNFINISHED: str(timeout), ELSEWHERE: tr("ends elsewhere")}
    texts |= {label: text for label, text in statuses.items() if (labels == label).any()}
    for label, text in texts.items():
        entries.append(LegendEntry(_SQUARE, get_basin_color(label, theme).name(), text))
    if (labels == UNDEFINED).any():
        entries.append(create_note(tr("hatched: leaves the domain")))
    return entries + [create_note(tr("fainter: more steps"))] * bool(len(ends))
