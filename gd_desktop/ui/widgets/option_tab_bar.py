"""A tab bar whose current tab is stored in a view option."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTabBar

from gd_desktop.document.model.view_options import ViewOption
from gd_desktop.ui.state.session import Session


class OptionTabBar(QTabBar):
    """`titles` maps each value of `option` to the title of its tab."""

    def __init__(
        self, session: Session, option: ViewOption[str], name: str, titles: dict[str, str]
    ) -> None:
        super().__init__()
        self._session, self._option, self._values = session, option, list(titles)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for title in titles.values():
            self.addTab(title)
        self.currentChanged.connect(self._set_option)
        session.edited.connect(self._sync_index)
        self._sync_index()

    def _sync_index(self) -> None:
        value = self._session.experiment.view.get_option(self._option)
        with QSignalBlocker(self):
            self.setCurrentIndex(self._values.index(value) if value in self._values else 0)

    def _set_option(self, index: int) -> None:
        self._session.edit(self._session.experiment.with_option(self._option, self._values[index]))
