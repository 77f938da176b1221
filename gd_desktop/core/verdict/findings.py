"""The findings that a verdict can report."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message
from gd_desktop.core.objectives.curvature import CriticalPointType
from gd_desktop.core.solver.result import RunResult


class Finding(StrEnum):
    """The values are keys in lessons and JSON. In ascent, an optimum is a maximum."""

    RUNNING = "running"
    INCONCLUSIVE = "inconclusive"

    OPTIMUM = "optimum"
    BEST_FIT = "best-fit"
    SEPARATED = "separated"
    CALMED = "calmed"
    FIXED_LENGTH = "fixed-length"

    LOCAL_OPTIMUM = "local-optimum"
    SADDLE = "saddle"
    WRONG_EXTREME = "wrong-extreme"
    PLATEAU = "plateau"
    STOPPED_EARLY = "stopped-early"
    DEAD_LAYER = "dead-layer"

    UNFINISHED = "unfinished"
    CRAWLING = "crawling"
    VALLEY = "valley"
    ZIGZAG = "zigzag"
    OSCILLATING = "oscillating"
    KINK = "kink"
    NOISE_FLOOR = "noise-floor"
    DECAYED = "decayed"
    ROUNDING = "rounding"
    STUCK = "stuck"
    WEIGHT_DECAY = "weight-decay"
    POLE = "pole"

    DIVERGED = "diverged"
    UNBOUNDED = "unbounded"
    LEFT_DOMAIN = "left-domain"


_SUCCESS_FINDINGS = {"optimum", "best-fit", "separated", "calmed", "fixed-length"}


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    message: Message
    """A check leaves its placeholders, such as {steps}, for `verdict_on` to fill."""
    kind: CriticalPointType | None = None
    """The Hessian's classification of the last point, for a run that converged."""
    stable_lr: float | None = None
    """The bound on lr that `message` states, rounded down."""
    better_run: RunResult | None = field(default=None, compare=False)
    """The rerun that confirmed the finding by doing better."""
    better_point: FloatArray | None = field(default=None, compare=False)
    """A point that is lower than the last one, in the loop's units."""

    @property
    def is_success(self) -> bool:
        return self.finding in _SUCCESS_FINDINGS

    @property
    def tone(self) -> Literal["good", "muted", "bad"]:
        is_neutral = self.finding in (Finding.UNFINISHED, Finding.INCONCLUSIVE)
        return "good" if self.is_success else "muted" if is_neutral else "bad"
