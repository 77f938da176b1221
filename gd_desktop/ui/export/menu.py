"""The File ▸ Export menu. The exporters are imported on first use, for startup speed."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from gd_desktop.core.common.messages import tr
from gd_desktop.ui.widgets.actions import add_action

if TYPE_CHECKING:
    from gd_desktop.ui.export.controller import ExportController
    from gd_desktop.ui.lessons.controller import LessonController
    from gd_desktop.ui.panels.view_tabs import MainViewTabs
    from gd_desktop.ui.state.session import Session


def fill_export_menu(
    menu: QMenu, session: Session, main_tabs: MainViewTabs, lessons: LessonController
) -> None:
    def create_controller() -> ExportController:
        from gd_desktop.ui.export.controller import ExportController

        return ExportController(session, main_tabs, lessons)

    add_action(menu, tr("Picture…"), lambda: create_controller().save_image(), "Ctrl+E")
    add_action(menu, tr("Film…"), lambda: create_controller().save_video())
    add_action(menu, tr("Steps as CSV…"), lambda: create_controller().save_steps())
    add_action(menu, tr("Python script…"), lambda: create_controller().save_script())
    menu.addSeparator()
    add_action(
        menu, tr("Copy the picture"), lambda: create_controller().copy_main_view(), "Ctrl+Shift+C"
    )
    add_action(menu, tr("Copy the step card as LaTeX"), lambda: create_controller().copy_latex())
