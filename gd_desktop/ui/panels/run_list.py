"""The Runs tab: a card for each run, and the settings that they share."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import round_significant
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.document.model.experiment import MAX_RUNS
from gd_desktop.ui.panels.run_card import RunCard
from gd_desktop.ui.panels.solver_settings import SolverSettingsCard
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import (
    create_button,
    create_column,
    create_row,
    create_scroll_area,
)

_ADD_ORDER = ("gd", "momentum", "adam", "line-search", "rmsprop", "nesterov", "adagrad", "bfgs")


class RunsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.cards: list[RunCard] = []
        self.add_button = create_button(tr("+ Add a run"), self._add_run)
        self.lr_variants_button = create_button(tr("Race 3 rates"), self._add_lr_variants)
        self.solver_settings = SolverSettingsCard(session)
        content, buttons = QWidget(), create_row(self.add_button, self.lr_variants_button)
        self._card_column = create_column(content, buttons, None)
        self.scroll_area = create_scroll_area(content)
        self._column = create_column(self, (self.scroll_area, 1), self.solver_settings)
        self._display_key: list[object] = []
        session.edited.connect(self._sync_cards)
        session.evaluation.evaluated.connect(self._sync_cards)
        session.evaluation.diagnosis.changed.connect(self._sync_verdicts)
        session.evaluation.frame_changed.connect(self._on_frame_changed)
        self._sync_cards()

    def pin_solver_settings(self, is_pinned: bool) -> None:
        """Keep the settings below the scroll area if `is_pinned`, or else scroll them with it."""
        (self._column if is_pinned else self._card_column).addWidget(self.solver_settings)

    def _sync_cards(self) -> None:
        run_count = len(self._session.experiment.runs)
        while len(self.cards) < run_count:
            self.cards.append(RunCard(self._session, len(self.cards)))
            self._card_column.insertWidget(len(self.cards) - 1, self.cards[-1])
        for card in self.cards:
            card.setVisible(card.index < run_count)
            if card.index < run_count:
                card.update_from_session()
        self._card_column.setSpacing(2 if run_count > MAX_RUNS / 2 else 4)
        self.add_button.setVisible(run_count < MAX_RUNS)
        self.lr_variants_button.setVisible(run_count + 2 <= MAX_RUNS)

    def _sync_verdicts(self) -> None:
        for card in self.cards[: len(self._session.experiment.runs)]:
            card.update_verdict()

    def _on_frame_changed(self) -> None:
        frame = self._session.evaluation.frame
        assert frame
        display_key = [frame.theme, *map(frame.is_result_visible, frame.runs)]
        if display_key != self._display_key:
            self._display_key = display_key
            self._sync_cards()

    def _add_run(self) -> None:
        """Add a run with an automatic lr and an optimizer that no run uses yet."""
        experiment = self._session.experiment
        candidates = ("gd", "sgd", *_ADD_ORDER[1:]) if experiment.data else _ADD_ORDER
        used_names = {run.method for run in experiment.runs}
        method = next((name for name in candidates if name not in used_names), "gd")
        self._session.edit(experiment.with_run_added(RunConfig(method)))

    def _add_lr_variants(self) -> None:
        """Add two copies of the selected run, at 1/3 and 3 times its lr."""
        experiment = self._session.experiment
        index = experiment.selected
        run, run_config = self.cards[index].run, experiment.runs[index]
        if lr := run_config.lr or (run and run.solver.run_config.lr):
            for factor in (1 / 3, 3):
                scaled_lr = round_significant(min(lr * factor, 1e300), 2)
                experiment = experiment.with_run_added(replace(run_config, lr=scaled_lr))
            self._session.edit(experiment.with_view(selected=index))
