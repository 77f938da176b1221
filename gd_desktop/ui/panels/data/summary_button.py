"""The one-line summary of the fit beside the file's name. Clicking it opens the Data tab."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy

from gd_desktop.core.common.messages import tr
from gd_desktop.document.model import view_options
from gd_desktop.document.tables.fit_summary import format_fit_summary
from gd_desktop.ui.state.session import Session

_PADDING_PIXELS = 12  # the style sheet's padding and border, on both sides


class SummaryButton(QPushButton):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._sentences: list[str] = []
        self.setProperty("role", "quiet")
        self.setStyleSheet("QPushButton { text-align: left; font-size: 11px; padding: 0 4px; }")
        self.setAccessibleName(tr("Summary of the fit"))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.clicked.connect(self._open_data_tab)
        session.edited.connect(self._update_summary)
        session.evaluation.evaluated.connect(self._update_summary)
        self._update_summary()

    @property
    def full_text(self) -> str:
        return " ".join(self._sentences)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_text()

    def _open_data_tab(self) -> None:
        self._session.edit(self._session.experiment.with_option(view_options.SIDEBAR_TAB, "data"))

    def _update_summary(self) -> None:
        session, sentences = self._session, []
        if (frame := session.evaluation.frame) and not session.evaluation.refusal:
            fit, selection = frame.prepared_problem.fit, frame.prepared_problem.selection
            if fit and selection:
                sentences = format_fit_summary(selection, fit.row_count)
        if sentences != self._sentences:
            self._sentences = sentences
            self.setAccessibleDescription(self.full_text)
            self.setToolTip(f"<qt>{html.escape(self.full_text)}</qt>" if sentences else "")
            self._fit_text()

    def _fit_text(self) -> None:
        """Show one line if it fits the width, and otherwise an elided line for each sentence."""
        metrics, width = self.fontMetrics(), self.width() - _PADDING_PIXELS
        fits = metrics.horizontalAdvance(self.full_text) <= width
        lines = [self.full_text] if fits else self._sentences
        elided = (metrics.elidedText(line, Qt.TextElideMode.ElideRight, width) for line in lines)
        self.setText("\n".join(elided).replace("&", "&&"))
