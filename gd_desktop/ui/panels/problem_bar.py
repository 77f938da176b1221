"""The top of the window: the formula or the data source."""

from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.document.model.examples import FIRST_EXAMPLE, load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.panels.data_bar import DataBar
from gd_desktop.ui.panels.equations import EquationStrip
from gd_desktop.ui.panels.examples_menu import create_examples_button
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import Card, create_button, create_row, create_toggle_button
from gd_desktop.ui.widgets.formula_edit import FormulaEdit

_FIRST_DATA_EXAMPLE = "line-fit"


class ProblemBar(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(margins=(10, 8, 10, 2), spacing=2)
        self._session = session
        switch = self._switch_problem_type
        self.function_button = create_toggle_button(tr("Function"), lambda: switch(to_data=False))
        self.data_button = create_toggle_button(tr("Data"), lambda: switch(to_data=True))
        self.formula_edit = FormulaEdit(session, tr("Formula"), Experiment.with_formula)
        self.formula_edit.setPlaceholderText(tr("Type a function, such as x^2 + 5y^2"))
        self.data_bar: QWidget | None = None
        self.examples_button = create_examples_button(session)
        self.equation_strip = EquationStrip(session)
        self.lessons_button = create_button(tr("Lessons"))
        self.present_button = create_button(tr("Present"))
        self.present_button.setToolTip("F5")
        buttons = (self.examples_button, self.lessons_button, self.present_button)
        self.top_row = create_row(
            self.function_button, self.data_button, self.formula_edit, *buttons
        )
        self.top_row.setStretchFactor(self.formula_edit, 1)
        self.box_layout.addLayout(self.top_row)
        self.box_layout.addWidget(self.equation_strip)
        session.edited.connect(self._sync_widgets)
        self._sync_widgets()

    def _sync_widgets(self) -> None:
        experiment = self._session.experiment
        is_data = experiment.data is not None
        self.function_button.setChecked(not is_data)
        self.data_button.setChecked(is_data)
        if self.data_bar and not is_data:
            self.data_bar.hide()  # first, or the window would grow to hold both
        self.formula_edit.setVisible(not is_data)
        if experiment.formula is not None:
            self.formula_edit.set_value(experiment.formula)
        elif not self.data_bar:
            self.data_bar = DataBar(self._session)
            self.top_row.insertWidget(3, self.data_bar, 1)
        if self.data_bar and is_data:
            self.data_bar.show()

    def _switch_problem_type(self, to_data: bool) -> None:
        """Show the latest document of the other type, or else that type's first example."""
        session = self._session
        if to_data != (session.experiment.data is not None):
            if document := session.documents.get_latest(has_data=to_data):
                session.open_document(document)
            else:
                session.open(load_example(_FIRST_DATA_EXAMPLE if to_data else FIRST_EXAMPLE))
        self._sync_widgets()
