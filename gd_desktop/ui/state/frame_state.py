"""Everything that a view needs in order to draw one frame."""

from dataclasses import dataclass

from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.model import view_options
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.document.model.snapshot import StepSnapshot
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.state.playback import Phase


@dataclass(frozen=True, eq=False)
class FrameState(StepSnapshot):
    view: ViewState
    phase: Phase | None
    theme: Theme
    is_dragging: bool = False
    """A drag is in progress, so axis ranges and planes must not change."""

    @property
    def prepared_problem(self) -> PreparedProblem:
        return self.result.prepared_problem

    @property
    def objective(self) -> Objective:
        return self.result.objective

    @property
    def runs(self) -> tuple[RunResult, ...]:
        return self.result.runs

    @property
    def run(self) -> RunResult:
        return self.runs[self.selected]

    @property
    def shows_future_steps(self) -> bool:
        """Whether the later steps, the verdict and the minimum may be displayed."""
        return self.view.get_option(view_options.FUTURE_STEPS)

    def shows_phase(self, *phases: Phase) -> bool:
        return self.phase is None or self.phase in phases

    def is_result_visible(self, run: RunResult) -> bool:
        return self.shows_future_steps or (run.stop is not None and self.step >= run.steps)
