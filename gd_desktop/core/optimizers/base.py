"""The spec of an optimizer: its update rule, state, hyperparameters and capabilities.

A rule is called as `rule(*inputs, **state, **hyperparameters)` and returns its named
intermediates. "theta" is the next point, and an intermediate with the name of a state variable is
that variable's next value.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gd_desktop.core.common.messages import Message, Refusal

UpdateIntermediates = dict[str, Any]
Rule = Callable[..., UpdateIntermediates]


@dataclass(frozen=True)
class Hyperparameter:
    """A number in the interval [`low`, `high`)."""

    label: Message
    default: float
    low: float = 0.0
    high: float = 1.0


@dataclass(frozen=True, eq=False)
class OptimizerSpec:
    name: str
    title: Message
    summary: Message
    rule: Rule
    inputs: tuple[str, ...] = ("theta", "g", "lr")
    """The rule's positional arguments. `g` is the gradient and `t` the update's number, from 1.
    A rule that is not elementwise may also take `f`, the value, and `oracle`, the objective."""
    initial_state: Mapping[str, Any] = field(default_factory=dict)
    """The initial value of each state variable, in the order of the rule's parameters."""
    hyperparameters: Mapping[str, Hyperparameter] = field(default_factory=dict)
    elementwise: bool = True
    """Whether variables update independently, so it runs on symbols, many starts and batches."""
    default_lr: float | None = None
    """The default lr, for a rule that needs no trial runs to choose one."""
    default_batch_size: int | None = None
    least_squares_only: bool = False
    builds_matrix: bool = False
    stability_limit: Callable[..., float] | None = None
    """From the hyperparameters, the largest lr × curvature that converges on a quadratic."""
    equations: Mapping[str, str] | None = None
    """For a rule that is not elementwise, the step card's text for each intermediate."""

    @cached_property
    def default_hyperparameters(self) -> Mapping[str, float]:
        """The default value of each hyperparameter."""
        return {name: spec.default for name, spec in self.hyperparameters.items()}

    def resolve_hyperparameters(self, overrides: Mapping[str, float]) -> dict[str, float]:
        """Return the defaults updated with `overrides`. Refuse an unknown name or invalid value."""
        for name, value in overrides.items():
            if name not in self.hyperparameters:
                raise Refusal(
                    "{method} has no setting “{name}”. Its settings: {names}.",
                    method=self.name,
                    name=name,
                    names=", ".join(self.hyperparameters) or Message("none"),
                )
            spec = self.hyperparameters[name]
            if not spec.low <= value < spec.high:
                raise Refusal(
                    "{name} must be at least {low:g} and below {high:g}, not {value:g}.",
                    name=name,
                    low=spec.low,
                    high=spec.high,
                    value=value,
                )
        return {**self.default_hyperparameters, **overrides}

    def apply_rule(
        self, hyperparameters: Mapping[str, Any], state: Mapping[str, Any], **inputs: Any
    ) -> UpdateIntermediates:
        """Return the intermediates of one update. Unused `inputs` are ignored."""
        return self.rule(*[inputs[name] for name in self.inputs], **state, **hyperparameters)


OPTIMIZERS: dict[str, OptimizerSpec] = {}


def register_optimizer(
    name: str, title: Message, summary: Message, **fields: Any
) -> Callable[[Rule], Rule]:
    """Return a decorator that adds a rule to `OPTIMIZERS`. `fields` go to `OptimizerSpec`."""

    def register(rule: Rule) -> Rule:
        OPTIMIZERS[name] = OptimizerSpec(name, title, summary, rule, **fields)
        return rule

    return register
