"""The schema of a lesson file. docs/writing-lessons.md describes every key.

Every field name here is a key in users' files, so none may be renamed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from msgspec import Meta, ValidationError, convert

from gd_desktop.core.common.messages import Refusal, get_language
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.lessons.expressions import create_unknown_name_error
from gd_desktop.document.lessons.parse_errors import describe_validation_error
from gd_desktop.document.model import view_options
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import MAX_RUNS, Experiment
from gd_desktop.document.model.origins import Origin
from gd_desktop.document.model.schema import ExperimentSchema
from gd_desktop.document.model.view_options import OPTIONS_BY_KEY, OptionValue
from gd_desktop.document.model.view_state import ViewState

Step = Annotated[int, Meta(ge=0)] | Literal["end"]
PhaseName = Literal["position", "slope", "test", "move"]

_MAX_TITLE_COLUMNS = 3  # as many names as fit in the data bar


def validate_options(options: Mapping[str, OptionValue]) -> None:
    """Raise a `Refusal` that names the first view option with an unknown name or invalid value."""
    for name, value in options.items():
        if name not in OPTIONS_BY_KEY:
            raise create_unknown_name_error(name, OPTIONS_BY_KEY)
        try:
            convert(value, OPTIONS_BY_KEY[name].file_type)
        except ValidationError as error:
            raise Refusal(
                "The option “{name}” has an invalid value. {reason}",
                name=name,
                reason=describe_validation_error(error)[1],
            ) from error


@dataclass(frozen=True)
class LocalizedText:
    """A text in English, Korean or both."""

    en: str = ""
    ko: str = ""

    def __bool__(self) -> bool:
        return bool(self.en or self.ko)

    def __str__(self) -> str:
        return self.get_translation(get_language())

    def get_translation(self, code: str) -> str:
        return (self.ko or self.en) if code == "ko" else (self.en or self.ko)


@dataclass(frozen=True, kw_only=True)
class Setup(ExperimentSchema):
    """An experiment. One that names no problem builds on the previous page's."""

    example: str | None = None

    def __post_init__(self) -> None:
        file_names = (path.name for path in (RESOURCE_DIRECTORY / "data").iterdir())
        if self.file and self.file not in file_names:
            raise Refusal(
                "“{name}” is not one of the app’s data files. Put your data in “columns”.",
                name=self.file,
            )
        validate_options(self.view.options if self.view else {})

    @property
    def has_problem(self) -> bool:
        return bool(self.example or self.function or self.columns or self.generated or self.file)

    def build_experiment(self, base: Experiment | None) -> Experiment:
        """Return this setup applied to its `example`, or else to `base`."""
        if self.example:
            base = load_example(self.example).with_origin(Origin.LESSON)
        # Column names read the same in either language, so they name untitled data.
        names = list(self.columns or ())
        names = names[:_MAX_TITLE_COLUMNS] + ["…"] * (len(names) > _MAX_TITLE_COLUMNS)
        return self.to_overrides().apply_to(base, self.build_table(self.title or ", ".join(names)))


@dataclass(frozen=True, kw_only=True)
class ViewOverrides:
    """A step and a view. An omitted key keeps its previous value."""

    step: Step | None = None
    phase: PhaseName | None = None
    stage: str | None = None
    chart: str | None = None
    card: Literal["step", "code"] | None = None
    run: Annotated[int, Meta(ge=1, le=MAX_RUNS)] | None = None
    digits: Annotated[int, Meta(ge=1, le=17)] | None = None
    region: tuple[float, ...] | None = None
    options: dict[str, OptionValue] = field(default_factory=dict)

    def __post_init__(self) -> None:
        bounds = self.region or ()
        pairs = zip(bounds[::2], bounds[1::2], strict=False)
        if len(bounds) not in (0, 2, 4) or not all(-1e300 < a < b < 1e300 for a, b in pairs):
            raise Refusal("A region is [left, right] or [left, right, bottom, top].")
        validate_options(self.options)

    def apply_to(self, view: ViewState) -> ViewState:
        card = {view_options.CARD_TAB.key: self.card} if self.card else {}
        return replace(
            view,
            stage=view.stage if self.stage is None else self.stage,
            chart=view.chart if self.chart is None else self.chart,
            selected=self.run - 1 if self.run else view.selected,
            digits=self.digits or view.digits,
            region=view.region if self.region is None else self.region,
            options={**view.options, **self.options, **card},
        )


@dataclass(frozen=True, kw_only=True)
class PageTransition(ViewOverrides):
    """The state after one click."""

    text: LocalizedText = LocalizedText()
    reveal: bool = False
    smooth: bool = False
    """Whether numeric options are interpolated to their new values."""


@dataclass(frozen=True, kw_only=True)
class Question:
    choices: Annotated[tuple[LocalizedText, ...], Meta(min_length=2, max_length=5)]
    answer: int
    """The 1-based index of the correct choice."""
    explanation: LocalizedText

    def __post_init__(self) -> None:
        if not 1 <= self.answer <= len(self.choices):
            raise Refusal("The answer must be from 1 to {count}.", count=len(self.choices))


@dataclass(frozen=True, kw_only=True)
class Solution(Setup):
    show: ViewOverrides = ViewOverrides()


@dataclass(frozen=True, kw_only=True)
class Task:
    goal: Annotated[tuple[str, ...], Meta(min_length=1)]
    may_change: tuple[str, ...] = ()
    hint: LocalizedText
    success: LocalizedText = LocalizedText()
    solution: Solution


@dataclass(frozen=True, kw_only=True)
class PageSchema:
    title: LocalizedText = LocalizedText()
    text: LocalizedText
    setup: Setup = field(default_factory=Setup)
    show: ViewOverrides = ViewOverrides()
    claims: tuple[str, ...] = ()
    stops: tuple[PageTransition, ...] = ()
    question: Question | None = None
    task: Task | None = None

    def get_texts(self) -> dict[str, LocalizedText]:
        """Return each nonempty marked-up text, by its key path."""
        texts = {"text": self.text}
        texts |= {f"stops[{k}].text": stop.text for k, stop in enumerate(self.stops, 1)}
        if question := self.question:
            texts |= {f"question.choices[{k}]": text for k, text in enumerate(question.choices, 1)}
            texts["question.explanation"] = question.explanation
        if self.task:
            texts |= {"task.hint": self.task.hint, "task.success": self.task.success}
        return {key: text for key, text in texts.items() if text}


@dataclass(frozen=True, kw_only=True)
class LessonSchema:
    title: LocalizedText
    summary: LocalizedText = LocalizedText()
    cover: Annotated[int, Meta(ge=1)] = 1
    """The page that the thumbnail shows."""
    page: Annotated[tuple[PageSchema, ...], Meta(min_length=1)]
