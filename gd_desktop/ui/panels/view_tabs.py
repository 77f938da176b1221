"""Cards of tabbed views. Only the views that apply to the problem have a tab."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu, QStackedLayout

from gd_desktop.core.common.messages import tr
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.view_spec import ViewSpec
from gd_desktop.ui.views.registry import CHART_VIEWS, MAIN_VIEWS, create_view
from gd_desktop.ui.widgets.factories import Card, create_button, create_menu_button, create_row
from gd_desktop.ui.widgets.overflow_tab_bar import OverflowTabBar

if TYPE_CHECKING:  # importing the views loads pyqtgraph, which would delay the first paint
    from gd_desktop.ui.views.base.base_view import BaseView


class ViewTabs(Card):
    """`field` names the field of `ViewState` that holds the selected tab."""

    def __init__(self, session: Session, specs: Sequence[ViewSpec], name: str, field: str) -> None:
        super().__init__(margins=(6, 4, 6, 4), spacing=2)
        self._session, self._all_specs, self._field = session, specs, field
        self.tab_bar = OverflowTabBar(name, self._open_tab)
        self.heading = create_row((self.tab_bar, 1), spacing=2)
        self._pages = QStackedLayout()
        self.add_items(self.heading, (self._pages, 1))
        self.view: BaseView | None = None
        self._views: dict[str, BaseView] = {}
        self._specs: list[ViewSpec] = []
        self._applicable_cache: tuple[object, list[ViewSpec]] = None, []
        session.evaluation.frame_changed.connect(self.sync_view)
        session.evaluation.prefetched.connect(self._preload_view)

    def sync_view(self) -> None:
        if not (frame := self._session.evaluation.frame):
            return
        specs, spec = self._resolve_specs(frame)
        if specs != self._specs:
            self._specs = specs
            self.tab_bar.set_titles([str(spec.title) for spec in specs])
        self.tab_bar.set_current_index(specs.index(spec))

        if self.view is not (view := self._ensure_view(spec)):
            if self.view:
                self.view.deactivate_view()
            self.view = view
            self._pages.setCurrentWidget(view)
            self.box_layout.activate()
        view.set_frame(frame)

    def _preload_view(self, frame: FrameState) -> None:
        """Build the hidden view that `frame` needs, so that opening it later is fast."""
        view = self._ensure_view(self._resolve_specs(frame)[1])
        if view is not self.view:
            view.set_frame(frame)
            view.deactivate_view()
            view.ensurePolished()

    def _resolve_specs(self, frame: FrameState) -> tuple[list[ViewSpec], ViewSpec]:
        """Return the specs that apply to `frame`, and the selected one."""
        cached_problem, specs = self._applicable_cache
        if cached_problem is not (problem := frame.prepared_problem):
            specs = [spec for spec in self._all_specs if spec.is_applicable(problem)]
            self._applicable_cache = problem, specs
        name = getattr(frame.view, self._field)
        return specs, next((spec for spec in specs if spec.name == name), specs[0])

    def _ensure_view(self, spec: ViewSpec) -> BaseView:
        if spec.name not in self._views:
            self._views[spec.name] = create_view(spec, self._session)
            self._pages.addWidget(self._views[spec.name])
        return self._views[spec.name]

    def _open_tab(self, index: int) -> None:
        changes = {self._field: self._specs[index].name}
        self._session.edit(self._session.experiment.with_view(**changes))


class ChartTabs(ViewTabs):
    def __init__(self, session: Session) -> None:
        super().__init__(session, CHART_VIEWS, tr("Charts"), "chart")


class MainViewTabs(ViewTabs):
    def __init__(self, session: Session) -> None:
        super().__init__(session, MAIN_VIEWS, tr("Views"), "stage")
        self.recenter_button = create_button(tr("Recentre"), self._recenter_views, role="quiet")
        self.recenter_button.setToolTip(tr("Undo panning and zooming"))
        self.overlays_button = create_menu_button(tr("Overlays"), self._fill_overlays_menu)
        self.heading.addWidget(self.recenter_button)
        self.heading.addWidget(self.overlays_button)
        self.recenter_button.hide()
        session.panned.connect(self.recenter_button.show)
        session.evaluation.range_reset.connect(self._reset_ranges)
        self._range_key: object = None

    def sync_view(self) -> None:
        if frame := self._session.evaluation.frame:
            self._discard_stale_viewports(frame)
        super().sync_view()

    def _discard_stale_viewports(self, frame: FrameState) -> None:
        """Reset hidden tabs' zoom if `frame` has a new problem. A visible plot resets its own."""
        from gd_desktop.ui.views.base.run_layers import get_range_cache_key  # slow to import

        previous_key, self._range_key = self._range_key, get_range_cache_key(frame)
        if previous_key in (None, self._range_key):
            return
        open_tab = self._resolve_specs(frame)[1].name
        viewports = self._session.documents.current.viewports
        for key in list(viewports):
            tab = key.partition("/")[0]
            view = self._views.get(tab)
            if tab != open_tab or view is not self.view:
                del viewports[key]
                if view:
                    view.reset_auto_ranges()

    def _reset_ranges(self) -> None:
        self._range_key = None
        self.recenter_button.setVisible(bool(self._session.documents.current.viewports))
        for view in self._views.values():
            view.reset_auto_ranges()

    def _recenter_views(self) -> None:
        self._session.documents.current.viewports.clear()
        self._reset_ranges()
        self.sync_view()

    def _fill_overlays_menu(self, menu: QMenu) -> None:
        if not (self.view and (frame := self._session.evaluation.frame)):
            return
        for overlay in dict.fromkeys(self.view.get_overlay_toggles(frame)):
            action = menu.addAction(overlay.title)
            action.setCheckable(True)
            action.setChecked(overlay.is_enabled(frame))
            action.toggled.connect(partial(self.view.set_option, overlay.option))
        if menu.isEmpty():
            menu.addAction(tr("This view has none")).setEnabled(False)
