"""The dialog that selects the view and size of an export."""

from collections.abc import Mapping

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QDialog, QFormLayout, QSpinBox, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.ui.export.offscreen_renderer import MAX_SIDE_PIXELS, MIN_SIDE_PIXELS
from gd_desktop.ui.widgets.factories import ValueComboBox, create_button, create_label, create_row


class ExportDialog(QDialog):
    """`views` maps each view's name to its title. The first is preselected."""

    def __init__(
        self, parent: QWidget, title: str, views: Mapping[str, str], size: QSize, *, can_copy: bool
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.view, self.is_copy_requested = next(iter(views)), False
        self.view_box = ValueComboBox(tr("View"), self._set_view)
        self.view_box.set_items(views)
        self.width_spin_box = _create_size_box(tr("Width"), size.width())
        self.height_spin_box = _create_size_box(tr("Height"), size.height())
        self.save_button = create_button(tr("Save…"), self.accept, role="primary")
        self.copy_button = create_button(tr("Copy"), self._accept_as_copy)
        form = QFormLayout(self)
        form.setSpacing(10)
        form.addRow(tr("View"), self.view_box)
        size_row = create_row(self.width_spin_box, create_label("×"), self.height_spin_box, None)
        form.addRow(tr("Size in pixels"), size_row)
        cancel_button = create_button(tr("Cancel"), self.reject)
        form.addRow(create_row(None, cancel_button, self.copy_button, self.save_button))
        self.copy_button.setVisible(can_copy)
        self.save_button.setDefault(True)

    @property
    def selected_size(self) -> QSize:
        return QSize(self.width_spin_box.value(), self.height_spin_box.value())

    def _set_view(self, name: str) -> None:
        self.view = name

    def _accept_as_copy(self) -> None:
        self.is_copy_requested = True
        self.accept()


def _create_size_box(name: str, value: int) -> QSpinBox:
    box = QSpinBox(minimum=MIN_SIDE_PIXELS, maximum=MAX_SIDE_PIXELS, singleStep=100)
    box.setValue(value)
    box.setAccessibleName(name)
    box.setMinimumSize(80, 28)
    return box
