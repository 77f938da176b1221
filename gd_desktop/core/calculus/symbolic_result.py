"""The result of solving ∇f = 0 symbolically. It can be unpickled without importing SymPy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SymbolicPoint:
    """One solution. In a family such as x = y, some variables are free and `point` is None."""

    latex: tuple[str, ...]  # one for each variable
    point: tuple[float, ...] | None
    value: float | None
    is_global_minimum: bool  # proved


@dataclass(frozen=True)
class ExactResult:
    points: tuple[SymbolicPoint, ...]
    is_complete: bool  # there is no other solution
    is_convex: bool  # proved
