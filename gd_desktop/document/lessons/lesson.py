"""A parsed lesson: each page's experiment, and its state after each click."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.solver.config import MAX_STEPS
from gd_desktop.document.lessons.queries import EvaluationContext
from gd_desktop.document.lessons.schema import (
    LocalizedText,
    PageSchema,
    PageTransition,
    PhaseName,
    ViewOverrides,
)
from gd_desktop.document.model import view_options
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import Origin
from gd_desktop.document.model.result_visibility import get_persistent_options
from gd_desktop.document.model.view_state import ViewState

END = MAX_STEPS
"""The maximum step index, which is clamped to the last step of any run."""


@dataclass(frozen=True)
class PageState:
    """The state of a page as it opens, or at one of its stops."""

    view: ViewState
    step: int = 0
    phase: PhaseName | None = None
    is_revealed: bool = True
    remark_key: str = ""
    """The key of the remark under the page's text: a stop's text, or the explanation."""
    is_smooth: bool = False
    has_later_steps: bool = False
    """A later stop plays more steps, so the path ahead is hidden by default."""

    def with_overrides(self, show: ViewOverrides) -> PageState:
        step, phase = self.step, show.phase or self.phase
        if show.step is not None:
            step, phase = END if show.step == "end" else show.step, show.phase
        view = replace(show.apply_to(self.view), detail=phase is not None)
        view = view.with_origin(Origin.LESSON)
        return replace(self, view=view, step=step, phase=phase)

    def get_view(self, is_presenting: bool) -> ViewState:
        """Return the view. `ahead` is off before a reveal, and by default if `is_presenting`."""
        option = view_options.FUTURE_STEPS.with_default(not (is_presenting or self.has_later_steps))
        options = {view_options.DERIVATIVES.key: self.is_revealed, **self.view.options}
        options[option.key] = self.is_revealed and self.view.get_option(option)
        return replace(self.view, options=options)


@dataclass(frozen=True, eq=False)
class Page:
    schema: PageSchema
    file_name: str
    number: int
    previous: Page | None

    @property
    def step(self) -> int:
        """The step that the page opens on. It may lie past the end of the run."""
        return self.states[0].step

    def build_experiment(self) -> Experiment:
        """Return the experiment as the page opens in the window."""
        return replace(self._experiment, view=self.states[0].get_view(is_presenting=False))

    @cached_property
    def states(self) -> tuple[PageState, ...]:
        schema, question = self.schema, self.schema.question
        stops = list(schema.stops)
        if question and not any(stop.reveal for stop in stops):
            stops[:1] = [replace(stops[0], reveal=True) if stops else PageTransition(reveal=True)]
        initial = self._experiment
        if schema.task:  # a suggested fix would solve the task, or break its rules
            initial = initial.with_option(view_options.SUGGESTED_FIXES, False)
        states = [PageState(initial.view, is_revealed=not question).with_overrides(schema.show)]
        for number, stop in enumerate(stops, 1):
            state = replace(states[-1].with_overrides(stop), is_smooth=stop.smooth)
            if question and stop.reveal:
                state = replace(state, is_revealed=True, remark_key="question.explanation")
            if stop.text:
                state = replace(state, remark_key=f"stops[{number}].text")
            states.append(state)
        if schema.task:  # the student needs to see at once what each change does
            return tuple(states)
        return tuple(
            replace(state, has_later_steps=any(later.step > state.step for later in states[index:]))
            for index, state in enumerate(states)
        )

    def create_context(self, key: str, initial: EvaluationContext) -> EvaluationContext:
        """Return `initial` at the step and view where the text `key` first appears."""
        state = next((state for state in self.states if state.remark_key == key), self.states[0])
        return initial.with_step_and_view(state.step, state.view)

    @contextmanager
    def add_error_location(self, key: str) -> Iterator[None]:
        """Prefix a `Refusal` with the file name, the page number and `key`."""
        try:
            yield
        except Refusal as refusal:
            raise self.create_error(key, refusal.message) from refusal

    def create_error(self, key: str, problem: object) -> Refusal:
        location = {"file": self.file_name, "page": self.number, "key": key}
        return Refusal("{file}, page {page}, {key}: {problem}", **location, problem=problem)

    @cached_property
    def _experiment(self) -> Experiment:
        setup, base = self.schema.setup, None
        if self.previous and not setup.has_problem:
            view = self.previous.states[0].view
            view = replace(view, options=get_persistent_options(view))
            base = replace(self.previous._experiment, view=view)
        with self.add_error_location("setup"):
            experiment = setup.build_experiment(base)
        task = self.schema.task
        is_data_task = task is not None and "data" in task.may_change
        return experiment.with_origin(Origin.DATA_TASK if is_data_task else Origin.LESSON)


@dataclass(frozen=True, eq=False)
class Lesson:
    name: str
    path: Path
    heading: LocalizedText
    summary: LocalizedText
    pages: tuple[Page, ...]
    cover_page: Page
    number: int | None = None
    """Its number in the course, if it is built in."""

    @property
    def title(self) -> str:
        return str(self.heading)
