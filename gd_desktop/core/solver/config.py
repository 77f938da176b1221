"""The configuration of a run, and its validation."""

import math
from dataclasses import dataclass, replace

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.optimizers import OptimizerSpec, get_optimizer
from gd_desktop.core.solver.lr_schedules import parse_schedule

MAX_STEPS = 10_000_000


def _validate_lr_and_batch(lr: float | None, batch: int | None) -> None:
    if lr is not None and not 0 < lr < math.inf:
        raise Refusal("lr must be a number above 0, not {value:g}.", value=lr)
    if batch is not None and batch < 1:
        raise Refusal("A batch must hold at least one row, not {value}.", value=batch)


@dataclass(frozen=True)
class StepOverride:
    """From update `step` on, use this lr or this batch size."""

    step: int
    lr: float | None = None
    batch: int | None = None

    def __post_init__(self) -> None:
        _validate_lr_and_batch(self.lr, self.batch)
        if self.step < 1:
            raise Refusal(
                "A change in mid-run must be at step 1 or later, not {step}.", step=self.step
            )


@dataclass(frozen=True)
class RunConfig:
    """One run's configuration. With no `lr` one is chosen; `batch` defaults to the optimizer's."""

    method: str = "gd"
    lr: float | None = None
    settings: tuple[tuple[str, float], ...] = ()
    batch: int | None = None
    schedule: str = "constant"
    changes: tuple[StepOverride, ...] = ()

    def __post_init__(self) -> None:
        self.optimizer.resolve_hyperparameters(dict(self.settings))
        _validate_lr_and_batch(self.lr, self.batch)
        parse_schedule(self.schedule)

    @property
    def optimizer(self) -> OptimizerSpec:
        """The spec that `method` names."""
        return get_optimizer(self.method)

    def with_constant_lr(self, lr: float) -> RunConfig:
        """Return a copy that uses `lr` at every step."""
        changes = tuple(replace(change, lr=None) for change in self.changes if change.batch)
        return replace(self, lr=lr, changes=changes)


@dataclass(frozen=True)
class SolverConfig:
    """The configuration that all runs share. `epochs`, when given, replaces the step limit."""

    eps: float = 1e-6
    steps: int = 10_000
    epochs: int | None = None
    ascend: bool = False
    seed: int = 0
    shuffle: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.eps < math.inf:
            raise Refusal("eps must be a number from 0 up, not {value:g}.", value=self.eps)
        for name, maximum in (("steps", MAX_STEPS), ("epochs", MAX_STEPS), ("seed", 2**32 - 1)):
            if (value := getattr(self, name)) is not None and not 0 <= value <= maximum:
                raise Refusal(
                    "{name} must be from 0 to {maximum:,}, not {value:,}.",
                    name=name,
                    maximum=maximum,
                    value=value,
                )

    @property
    def sign(self) -> float:
        """−1 for ascent, and otherwise 1. The loop minimizes sign·f."""
        return -1.0 if self.ascend else 1.0
