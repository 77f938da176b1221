"""The two kinds of problem: a formula to minimize, or a model to fit to a table."""

from dataclasses import dataclass, field

from gd_desktop.core.objectives.model_factory import ModelConfig
from gd_desktop.document.tables.table import Table


@dataclass(frozen=True)
class FormulaProblem:
    """A formula as typed, which may not parse."""

    text: str

    def is_edit_of(self, old: Problem) -> bool:
        """Return whether `old` is a formula, and over half of its text is retained in this one."""
        if not isinstance(old, FormulaProblem):
            return False
        texts = (old.text, self.text)
        prefix_length = _count_common_prefix(*texts)
        suffix_length = _count_common_prefix(*(text[prefix_length:][::-1] for text in texts))
        return 2 * (prefix_length + suffix_length) > len(old.text)

    def can_reuse_start(self, old: Problem) -> bool:
        """Return whether a start for `old` could have the same meaning for this problem."""
        return isinstance(old, FormulaProblem)


@dataclass(frozen=True)
class DataProblem:
    """A table and the model to fit. A `target` or `features` of None is selected automatically."""

    table: Table
    target: str | None = None
    features: tuple[str, ...] | None = None
    model: ModelConfig = field(default_factory=ModelConfig)

    def can_reuse_start(self, old: Problem) -> bool:
        return (
            isinstance(old, DataProblem)
            and (self.table, self.target, self.features) == (old.table, old.target, old.features)
            and self.model.name == old.model.name
        )


Problem = FormulaProblem | DataProblem


def _count_common_prefix(first: str, second: str) -> int:
    mismatches = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(mismatches, min(len(first), len(second)))
