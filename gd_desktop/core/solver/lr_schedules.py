"""Learning-rate schedules."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import Message, Refusal


@dataclass(frozen=True)
class LRSchedule:
    title: Message
    example: str
    factor: Callable[..., FloatArray]
    """Returns the factor on lr, from the update count k, the step limit and the parameters."""
    is_valid: Callable[..., bool]


LR_SCHEDULES = {
    "constant": LRSchedule(
        Message("Constant"), "constant", lambda k, limit: np.ones(len(k)), lambda: True
    ),
    "inverse": LRSchedule(
        Message("Inverse decay"),
        "inverse:0.01",
        lambda k, limit, d: 1 / (1 + d * k),
        lambda d: d >= 0,
    ),
    "exponential": LRSchedule(
        Message("Exponential decay"),
        "exponential:0.99",
        lambda k, limit, g: g**k,
        lambda g: 0 < g <= 1,
    ),
    "step": LRSchedule(
        Message("Step decay"),
        "step:100:0.5",
        lambda k, limit, n, g: g ** (k // n),
        lambda n, g: n >= 1 and n % 1 == 0 and 0 < g <= 1,
    ),
    "cosine": LRSchedule(
        Message("Cosine decay"),
        "cosine",
        lambda k, limit: (1 + np.cos(np.pi * k / max(limit, 1))) / 2,
        lambda: True,
    ),
}


def parse_schedule(text: str) -> Callable[[IndexArray, int], FloatArray]:
    """Return the factor on lr as a function of (k, step limit), for `text` like "step:50:0.5"."""
    name, *tokens = text.strip().split(":")
    schedule = LR_SCHEDULES.get(name)
    try:
        numbers = [float(token) for token in tokens]
    except ValueError:
        numbers = [math.nan]
    if (
        schedule is None
        or len(numbers) != schedule.example.count(":")
        or not all(map(math.isfinite, numbers))
        or not schedule.is_valid(*numbers)
    ):
        raise Refusal(
            "“{text}” is not a schedule that keeps or lowers lr. Write one like: {examples}.",
            text=text,
            examples=", ".join(schedule.example for schedule in LR_SCHEDULES.values()),
        )
    return lambda k, limit: schedule.factor(k, limit, *numbers)
