"""The left column: the Runs tab and, for a data problem, the Data tab."""

from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.view_options import SIDEBAR_TAB
from gd_desktop.ui.panels.data.panel import DataPanel
from gd_desktop.ui.panels.run_list import RunsPanel
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import create_column
from gd_desktop.ui.widgets.option_tab_bar import OptionTabBar


class Sidebar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        titles = {"runs": tr("Runs"), "data": tr("Data")}
        self.tab_bar = OptionTabBar(session, SIDEBAR_TAB, tr("Runs or data"), titles)
        self.runs_panel = RunsPanel(session)
        self.data_panel: DataPanel | None = None
        self._column = create_column(self, self.tab_bar, (self.runs_panel, 1))
        session.edited.connect(self._sync_widgets)
        session.evaluation.prefetched.connect(self._on_prefetched)
        self._sync_widgets()

    def _sync_widgets(self) -> None:
        experiment = self._session.experiment
        self.tab_bar.setVisible(experiment.data is not None)
        if _shows_data(experiment):
            self.runs_panel.hide()  # hide before showing, or the window grows to hold both
            self._ensure_data_panel().show()
        else:
            if self.data_panel:
                self.data_panel.hide()
            self.runs_panel.show()

    def _on_prefetched(self, frame: FrameState) -> None:
        if _shows_data(frame.result.experiment):
            self._ensure_data_panel()

    def _ensure_data_panel(self) -> DataPanel:
        if not self.data_panel:
            self.data_panel = DataPanel(self._session)
            self.data_panel.hide()
            self.data_panel.ensurePolished()
            self._column.addWidget(self.data_panel, 1)
        return self.data_panel


def _shows_data(experiment: Experiment) -> bool:
    return experiment.data is not None and experiment.view.get_option(SIDEBAR_TAB) == "data"
