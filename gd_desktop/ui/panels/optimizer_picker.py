"""The optimizer menu. The common optimizers come first, and the rest are under More."""

from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton

from gd_desktop.core.common.messages import tr
from gd_desktop.core.optimizers import OPTIMIZERS, OptimizerSpec
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import attach_menu

_GROUPS = (("gd", "sgd"), ("momentum", "adam", "newton"))


class OptimizerPicker(QPushButton):
    def __init__(self, session: Session, index: int) -> None:
        super().__init__()
        self._session, self._index = session, index
        self.setAccessibleName(tr("Method"))
        attach_menu(self, self._fill_menu)

    def set_optimizer(self, optimizer: OptimizerSpec) -> None:
        self.setText(str(optimizer.title))
        self.setToolTip(str(optimizer.summary))

    def _fill_menu(self, menu: QMenu) -> None:
        for group in _GROUPS:
            for name in group:
                self._add_optimizer_action(menu, OPTIMIZERS[name])
            menu.addSeparator()
        submenu = menu.addMenu(tr("More"))
        for name, optimizer in OPTIMIZERS.items():
            if not any(name in group for group in _GROUPS):
                self._add_optimizer_action(submenu, optimizer)

    def _add_optimizer_action(self, menu: QMenu, optimizer: OptimizerSpec) -> None:
        # Qt shows the text after a tab in the shortcut column.
        action = menu.addAction(f"{optimizer.title}\t{optimizer.summary}")
        action.setData(optimizer.name)
        needs_data = bool(optimizer.default_batch_size or optimizer.least_squares_only)
        action.setEnabled(self._session.experiment.data is not None or not needs_data)
        action.triggered.connect(partial(self._select_optimizer, optimizer.name))

    def _select_optimizer(self, name: str) -> None:
        self._session.try_edit(lambda old: old.with_method(self._index, name))
