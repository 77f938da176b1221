"""The controls for the size, noise and seed of generated data."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QGridLayout

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.core.formula.numeric_input import parse_int
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.tables.generators import GENERATORS, generate_table
from gd_desktop.document.tables.table import GeneratorConfig, Table
from gd_desktop.ui.state.data_import import create_default_model
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import Card, create_button, create_label
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit
from gd_desktop.ui.widgets.sliders import CountRow, NumberRow

MAX_ROWS = 100_000
"""The maximum row count, so that a table is generated within one frame."""
_SLIDER_ROW_RANGE = (4, 10_000)
_LINEAR_ROW_COUNT, _DEFAULT_ROW_COUNT, _DEFAULT_NOISE = 40, 160, 0.2


def with_generated_table(experiment: Experiment, name: str) -> Experiment:
    model = GENERATORS[name].model
    size = _LINEAR_ROW_COUNT if model == "linear" else _DEFAULT_ROW_COUNT
    table = _build_table(GeneratorConfig(name, size, _DEFAULT_NOISE))
    problem = DataProblem(table, model=create_default_model(experiment, model))
    return experiment.with_problem(problem)


def _build_table(config: GeneratorConfig) -> Table:
    if not 2 <= config.size <= MAX_ROWS:
        raise Refusal(
            "The size must be from 2 to {max_count:,} rows, not {value:,}.",
            max_count=MAX_ROWS,
            value=config.size,
        )
    return generate_table(config.name, config.size, config.noise, config.seed)


class GeneratorCard(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.size_row = CountRow(
            session, tr("Size"), lambda old, size: _with_config(old, size=size)
        )
        self.noise_row = NumberRow(
            session, tr("Noise"), lambda old, noise: _with_config(old, noise=noise), (0, 1)
        )
        self.seed_edit = ValidatedLineEdit(session, tr("The data's seed"), _with_seed, width=78)
        self.reseed_button = create_button(tr("Draw again"), self._increment_seed)
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(1, 1)
        self.size_row.add_to_grid(grid, 0)
        self.noise_row.add_to_grid(grid, 1)
        for column, widget in enumerate(
            (create_label(tr("Seed")), self.reseed_button, self.seed_edit)
        ):
            grid.addWidget(widget, 2, column)
        self.box_layout.addLayout(grid)

    def set_data(self, data: DataProblem) -> None:
        config = data.table.generated
        self.setVisible(config is not None)
        if config:
            self.size_row.set_value(config.size, config.size, _SLIDER_ROW_RANGE)
            self.noise_row.set_value(config.noise, None)
            self.seed_edit.set_value(str(config.seed))

    def _increment_seed(self) -> None:
        data = self._session.experiment.data
        if data and (config := data.table.generated):
            self._session.try_edit(lambda old: _with_config(old, seed=(config.seed + 1) % 2**32))


def _with_seed(experiment: Experiment, text: str) -> Experiment:
    return _with_config(experiment, seed=parse_int(text, tr("The seed")))


def _with_config(experiment: Experiment, **changes: Any) -> Experiment:
    """Return `experiment` regenerated with `changes`, or unchanged if one of them is None."""
    config = experiment.data.table.generated if experiment.data else None
    if not config or None in changes.values():
        return experiment
    return experiment.with_cells(_build_table(replace(config, **changes)))
