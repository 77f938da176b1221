"""Validates a lesson's placeholders, claims and task by running it."""

from collections.abc import Iterator

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.lessons.expressions import (
    evaluate_claim,
    evaluate_expression,
    list_operands,
)
from gd_desktop.document.lessons.grading import apply_solution, grade_task
from gd_desktop.document.lessons.lesson import Lesson, Page
from gd_desktop.document.lessons.markup import fill_placeholders, format_value
from gd_desktop.document.lessons.queries import EvaluationContext


def validate_lesson(lesson: Lesson) -> list[Refusal]:
    errors: list[Refusal] = []
    for page in lesson.pages:
        try:
            errors.extend(_validate_page(page))
        except Refusal as refusal:
            errors.append(refusal)
    return errors


def _validate_page(page: Page) -> Iterator[Refusal]:
    context = EvaluationContext(page.build_experiment(), page.step)
    with page.add_error_location("setup"):
        last_step = context.result.last_step
    view_overrides = (page.schema.show, *page.schema.stops)
    if any(isinstance(show.step, int) and show.step > last_step for show in view_overrides):
        yield page.create_error("stops", Message("The runs end at step {last:,}.", last=last_step))
    for key, text in page.schema.get_texts().items():
        with page.add_error_location(key):
            fill_placeholders(text.en or text.ko, page.create_context(key, context))
    with page.add_error_location("claims"):
        failures = [_explain_if_false(claim, context) for claim in page.schema.claims]
    yield from (page.create_error("claims", problem) for problem in failures if problem)
    if page.schema.task:
        yield from _validate_task(page, context)


def _validate_task(page: Page, context: EvaluationContext) -> Iterator[Refusal]:
    assert page.schema.task
    contexts = (context.with_step_and_view(state.step, state.view) for state in page.states)
    if any(grade_task(page, state_context).is_done for state_context in contexts):
        problem = Message("The task is solved before the student does anything.")
        yield page.create_error("task", problem)
    with page.add_error_location("task.solution"):
        solution_context = apply_solution(page)
        problems = [_explain_if_false(goal, solution_context) for goal in page.schema.task.goal]
    if field := grade_task(page, solution_context).forbidden_change:
        problems.append(Message("It changes {field}, which may_change leaves out.", field=field))
    yield from (page.create_error("task.solution", problem) for problem in problems if problem)


def _explain_if_false(statement: str, context: EvaluationContext) -> Message | None:
    if evaluate_claim(statement, context):
        return None
    values = (
        f"{operand} = {format_value(evaluate_expression(operand, context), 7)}"
        for operand in list_operands(statement)
    )
    return Message("“{text}” is false. {values}", text=statement, values="; ".join(values))
