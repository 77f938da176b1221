"""Solves ∇f = 0 in closed form, and proves where possible that a minimum is global.

SymPy has no time bound and cannot be interrupted, so the app calls this in a child process.
"""

import math
from itertools import combinations, product
from operator import le

import sympy
from sympy.polys.polyerrors import BasePolynomialError

from gd_desktop.core.calculus.symbolic_result import ExactResult, SymbolicPoint
from gd_desktop.core.formula.codegen import compile_floats
from gd_desktop.core.formula.expression import Expr, sort_topologically
from gd_desktop.core.formula.formula import Formula
from gd_desktop.core.formula.latex_names import format_latex_name
from gd_desktop.core.formula.simplify import to_fraction
from gd_desktop.core.formula.sympy_conversion import SympyExpr, make_real_symbol, to_sympy

_Solution = tuple[SympyExpr, ...]

_MAX_LATEX_LENGTH = 300  # characters; the roots of a quartic in radicals would fill a page
_MAX_VARIABLES_FOR_MINORS = 4  # n variables have 2ⁿ − 1 principal minors
_SMOOTH_OPS = frozenset(
    {"number", "symbol", "add", "sub", "mul", "neg", "exp", "expm1", "sin", "cos", "atan"}
    | {"sinh", "cosh", "tanh", "asinh", "sigmoid", "softplus"}
)
_SYMPY_ERRORS = (NotImplementedError, BasePolynomialError, TypeError, ValueError, RecursionError)


class _Problem:
    def __init__(self, formula: Formula) -> None:
        self.formula, self.f = formula, to_sympy(formula.outputs[0])
        self.is_smooth = all(map(_is_smooth_node, sort_topologically(formula.outputs[:1])))
        self.unknowns = [make_real_symbol(name) for name in formula.variables]

    def format_latex(self, expr: SympyExpr) -> str:
        symbol_names = {x: format_latex_name(x.name) for x in self.unknowns}
        return str(sympy.latex(expr, symbol_names=symbol_names))


def solve_symbolically(formula: Formula) -> ExactResult:
    """Return the real solutions of ∇f = 0 that SymPy finds in the domain of `formula`."""
    problem = _Problem(formula)
    solutions, is_complete = _find_solutions(problem)
    real_solutions = [solution for solution in solutions if all(map(_may_be_real, solution))]
    is_convex = _is_convex(problem)
    minimum = _find_global_minimum(problem, real_solutions) if is_complete else None
    points = []
    for solution in real_solutions:
        if max(map(len, map(problem.format_latex, solution))) > _MAX_LATEX_LENGTH:
            is_complete = False
        elif point := _build_exact_point(problem, solution, is_convex, minimum):
            points.append(point)
    points.sort(key=lambda item: (item.point is None, item.point or ()))
    return ExactResult(tuple(points), is_complete, is_convex)


def _find_solutions(problem: _Problem) -> tuple[list[_Solution], bool]:
    """Return solutions of `problem`, and whether they are proved to be all of them."""
    unknowns = problem.unknowns
    gradient = [sympy.diff(problem.f, x) for x in unknowns]
    if problem.is_smooth and any(partial.is_nonzero for partial in gradient):
        return [], True
    if all(partial.is_polynomial(*unknowns) for partial in gradient):
        try:
            if all(sympy.Poly(partial, *unknowns).total_degree() <= 1 for partial in gradient):
                return [tuple(solution) for solution in sympy.linsolve(gradient, unknowns)], True
            count = _count_solutions(gradient, unknowns)
            roots = set(sympy.solve_poly_system(gradient, *unknowns) or ()) if count else set()
            return list(roots), len(roots) == count
        except _SYMPY_ERRORS:
            pass  # such as for infinitely many solutions; `solve` may still find some
    try:
        solutions = sympy.solve(gradient, unknowns, dict=True)
    except _SYMPY_ERRORS:
        return [], False
    return [tuple(solution.get(x, x) for x in unknowns) for solution in solutions], False


def _count_solutions(gradient: list[SympyExpr], unknowns: list[SympyExpr]) -> int:
    """Return an upper bound on the complex roots of `gradient`; SymPy can omit some silently."""
    # Counts the monomials that no leading term of a Gröbner basis divides.
    basis = sympy.groebner(gradient, *unknowns, order="lex")
    if basis.exprs == [1]:
        return 0
    if not basis.is_zero_dimensional:
        raise NotImplementedError
    square_free = [sympy.sqf_part(p) if len(p.free_symbols) == 1 else p for p in basis.exprs]
    leading = [p.monoms()[0] for p in sympy.groebner(square_free, *unknowns, order="lex").polys]
    monomials = product(*(range(max(powers)) for powers in zip(*leading, strict=True)))
    return sum(not any(all(map(le, term, m, strict=True)) for term in leading) for m in monomials)


def _may_be_real(expr: SympyExpr) -> bool:
    return not expr.has(sympy.I) if expr.free_symbols else _to_real_float(expr) is not None


def _to_real_float(expr: SympyExpr) -> float | None:
    """Return `expr` as a float, or None if not real. A cubic's real roots can contain i."""
    try:
        value = complex(expr.evalf(40))
    except TypeError, OverflowError:
        return None
    return value.real if abs(value.imag) <= 1e-25 * abs(value) < math.inf else None


def _evaluate_at(problem: _Problem, solution: _Solution) -> SympyExpr:
    return sympy.expand(problem.f.xreplace(dict(zip(problem.unknowns, solution, strict=True))))


def _build_exact_point(
    problem: _Problem, solution: _Solution, is_convex: bool, minimum: SympyExpr | None
) -> SymbolicPoint | None:
    exact_value = _evaluate_at(problem, solution)
    point, value = None, _to_real_float(exact_value)
    if not any(coordinate.free_symbols for coordinate in solution):
        formula = problem.formula
        point = tuple(_to_real_float(coordinate) or 0.0 for coordinate in solution)
        evaluate = compile_floats([formula.outputs[0], *formula.jacobian[0]], formula.variables)
        if not all(map(math.isfinite, evaluate(*point))):
            return None
    is_global = is_convex or exact_value == minimum or (problem.f - exact_value).is_nonnegative
    return SymbolicPoint(tuple(map(problem.format_latex, solution)), point, value, bool(is_global))


def _find_global_minimum(problem: _Problem, solutions: list[_Solution]) -> SympyExpr | None:
    """Return the least value of f at `solutions` if f is a coercive polynomial, otherwise None."""
    if not (solutions and problem.is_smooth and problem.f.is_polynomial()):
        return None
    if not _is_coercive(sympy.Poly(problem.f, *problem.unknowns)):
        return None
    values = [_evaluate_at(problem, solution) for solution in solutions]
    return min(values, key=lambda value: sympy.re(value.evalf(40)))


def _is_coercive(polynomial: SympyExpr) -> bool:
    """Return whether each variable of `polynomial` has a dominant term a·x²ⁿ with a > 0."""
    degrees = polynomial.degree_list()
    if any(degree <= 0 or degree % 2 for degree in degrees):
        return False
    pure_power_count = 0
    for exponents, coefficient in polynomial.terms():
        weight = sum(map(sympy.Rational, exponents, degrees, strict=True))
        if weight >= 1:
            if not coefficient.is_positive or any(exponent % 2 for exponent in exponents):
                return False
            pure_power_count += sum(map(bool, exponents)) == 1
    return pure_power_count == len(degrees)


def _is_convex(problem: _Problem) -> bool:
    """Return whether f in `problem` is proved convex, which makes each critical point global."""
    if not problem.is_smooth:
        return False
    hessian = sympy.hessian(problem.f, problem.unknowns).applyfunc(sympy.expand)
    if not hessian.free_symbols:
        return bool(hessian.is_positive_semidefinite)
    size = len(problem.unknowns)
    if hessian.is_diagonal():
        subsets = [[index] for index in range(size)]
    elif size <= _MAX_VARIABLES_FOR_MINORS:
        subsets = [[*s] for k in range(size) for s in combinations(range(size), k + 1)]
    else:
        return False
    minors = (sympy.expand(hessian.extract(s, s).det(method="berkowitz")) for s in subsets)
    return all(minor.is_nonnegative or sympy.factor(minor).is_nonnegative for minor in minors)


def _is_smooth_node(node: Expr) -> bool:
    """Return whether the operation of `node` is smooth on all reals. 1/x² has a pole."""
    if node.op == "div":
        return node.args[1].op == "number" and node.args[1].value != 0
    if node.op == "pow":
        base, exponent = node.args[0], to_fraction(node.args[1])
        is_integer = exponent is not None and exponent.denominator == 1 and exponent >= 0
        return is_integer or (base.op == "number" and base.value > 0)
    return node.op in _SMOOTH_OPS
