"""Grades a student's experiment against a task's goal and allowed changes."""

from dataclasses import MISSING, replace
from typing import NamedTuple

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.lessons.expressions import evaluate_claim
from gd_desktop.document.lessons.lesson import Page
from gd_desktop.document.lessons.queries import EvaluationContext
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import get_settings


class EditableField(NamedTuple):
    """An entry of a task's `may_change`, and the file keys of the settings that it covers."""

    title: Message
    keys: tuple[str, ...]

    def is_changed(self, old: Experiment, new: Experiment) -> bool:
        return any(
            old_settings.get(key, MISSING) != new_settings.get(key, MISSING)
            for old_settings, new_settings in zip(*map(_list_settings, (old, new)), strict=False)
            for key in self.keys
        )


def _list_settings(experiment: Experiment) -> list[dict[str, object]]:
    """Return the shared settings of `experiment`, then those of each run, by file key."""
    shared = get_settings(experiment.solver_config)
    shared.update(function=experiment.formula, start=experiment.start, runs=len(experiment.runs))
    if data := experiment.data:
        shared.update(get_settings(data.model), data=data.table)
        shared.update(target=data.target, features=data.features)
    return [shared, *(get_settings(run) | {"settings": run.settings} for run in experiment.runs)]


EDITABLE_FIELDS = {
    "function": EditableField(Message("the formula"), ("function",)),
    "data": EditableField(Message("the data"), ("data",)),
    "columns": EditableField(Message("the choice of columns"), ("target", "features")),
    "model": EditableField(Message("the model"), ("model", "hidden", "activation", "held_out")),
    "loss": EditableField(Message("the loss"), ("loss",)),
    "standardize": EditableField(Message("standardising"), ("standardize",)),
    "intercept": EditableField(Message("the intercept"), ("intercept",)),
    "runs": EditableField(Message("the number of runs"), ("runs",)),
    "method": EditableField(Message("the method"), ("method",)),
    "settings": EditableField(Message("the method’s settings"), ("settings",)),
    "lr": EditableField(Message("lr"), ("lr",)),
    "batch": EditableField(Message("the batch size"), ("batch",)),
    "schedule": EditableField(Message("the lr schedule"), ("schedule", "changes")),
    "start": EditableField(Message("the start"), ("start",)),
    "eps": EditableField(Message("eps"), ("eps",)),
    "steps": EditableField(Message("the step limit"), ("steps", "epochs")),
    "ascend": EditableField(Message("the choice of descent or ascent"), ("ascend",)),
    "seed": EditableField(Message("the seed or the shuffling"), ("seed", "shuffle")),
}


class TaskGrade(NamedTuple):
    is_done: bool
    forbidden_change: Message | None = None
    """The title of a changed field that `may_change` omits."""


def grade_task(page: Page, context: EvaluationContext) -> TaskGrade:
    task, initial = page.schema.task, page.build_experiment()
    assert task
    for name, field in EDITABLE_FIELDS.items():
        if name not in task.may_change and field.is_changed(initial, context.experiment):
            return TaskGrade(False, field.title)
    try:
        return TaskGrade(all(evaluate_claim(goal, context) for goal in task.goal))
    except Refusal:  # the goal is undefined for the student's experiment
        return TaskGrade(False)


def apply_solution(page: Page) -> EvaluationContext:
    """Return the context of `page` with its author's solution applied."""
    assert page.schema.task
    solution = page.schema.task.solution
    initial, page_state = page.build_experiment(), page.states[0]
    experiment = solution.build_experiment(initial)
    page_state = replace(page_state, view=experiment.view).with_overrides(solution.show)
    return EvaluationContext(replace(experiment, view=page_state.view), page_state.step)
