"""Compiles graphs to straight-line Python functions.

The source contains only generated identifiers, names from `OPERATIONS` and numbers, never user
text.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, islice
from typing import Any

import numpy as np

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.formula.expression import Expr, sort_topologically
from gd_desktop.core.formula.graph_optimization import optimize_graphs
from gd_desktop.core.formula.operations import FLOAT_ERRORS, OPERATIONS

CompiledFunction = Callable[..., tuple[Any, ...]]

_MAX_INLINE_DEPTH = 24  # keeps nesting within the limits of Python's recursive compiler
_MAX_UNCHUNKED_TEMPORARIES = 16  # up to this many, the temporaries are too small to need chunking
_MAX_LIVE_FLOATS = 8_000_000  # in all temporaries together: 64 MB

_ARRAY_TEMPLATES = {
    "add": "({0} + {1})",
    "sub": "({0} - {1})",
    "mul": "({0} * {1})",
    "div": "({0} / {1})",
    "neg": "(-{0})",
}
_FLOAT_TEMPLATES = _ARRAY_TEMPLATES | {
    "greater": "(1.0 if {0} > {1} else 0.0)",
    "where": "({1} if {0} else {2})",
}
_NONFINITE = {"inf": math.inf, "nan": math.nan}
_ARRAY_SCOPE = {op: operation.array_function for op, operation in OPERATIONS.items()} | _NONFINITE
_FLOAT_SCOPE = {op: operation.float_function for op, operation in OPERATIONS.items()} | _NONFINITE


def compile_arrays(outputs: Sequence[Expr], inputs: Sequence[str]) -> CompiledFunction:
    """Return a function from one array or float per name in `inputs` to a tuple of `outputs`.

    Errors give inf or NaN, and warn according to the caller's `np.errstate`. A result has the shape
    of the inputs that it depends on, and may alias one of them.
    """
    body = _emit_body(outputs, inputs, _ARRAY_TEMPLATES)
    lines = [*body.lines, f"return {_format_tuple(body.results)}"]
    function = _define_function(_make_argument_names(len(inputs)), lines, _ARRAY_SCOPE)
    if body.temporary_count > _MAX_UNCHUNKED_TEMPORARIES:
        chunk_size = max(1, _MAX_LIVE_FLOATS // body.temporary_count)
        function = partial(_call_in_chunks, function, chunk_size)

    def evaluate(*values: Any) -> tuple[Any, ...]:
        return function(*[np.asarray(value, dtype=np.float64)[()] for value in values])

    return evaluate


def compile_floats(
    outputs: Sequence[Expr | tuple[Expr, ...]], inputs: Sequence[str | tuple[str, ...]]
) -> CompiledFunction:
    """Return a function from Python floats `inputs` to `outputs`; either may contain tuples.

    If float arithmetic raises, the call is repeated on arrays and gives inf or NaN.
    """
    flat_inputs, flat_outputs = _flatten(inputs), _flatten(outputs)
    local_names = _make_argument_names(len(flat_inputs))
    body = _emit_body(flat_outputs, flat_inputs, _FLOAT_TEMPLATES)
    get_array_function = cache(lambda: compile_arrays(flat_outputs, flat_inputs))

    def evaluate_on_arrays(*values: float) -> tuple[Any, ...]:
        with np.errstate(all="ignore"):
            results = get_array_function()(*values)
        return _unflatten([float(result) for result in results], outputs, tuple)

    arguments, unpacking = [], []
    for index, target in enumerate(_unflatten(local_names, inputs, _format_tuple)):
        arguments.append(target if target.isidentifier() else f"group{index}")
        if not target.isidentifier():
            unpacking.append(f"{target} = group{index}")
    lines = [
        *unpacking,
        "try:",
        *(f"    {line}" for line in body.lines),
        f"    return {_format_tuple(_unflatten(body.results, outputs, _format_tuple))}",
        "except errors:",
        f"    return evaluate_on_arrays({', '.join(local_names)})",
    ]
    scope = _FLOAT_SCOPE | {"errors": FLOAT_ERRORS, "evaluate_on_arrays": evaluate_on_arrays}
    return _define_function(arguments, lines, scope)


@dataclass(frozen=True)
class _Body:
    lines: list[str]
    results: list[str]
    temporary_count: int


def _emit_body(roots: Sequence[Expr], inputs: Sequence[str], templates: dict[str, str]) -> _Body:
    """Return the code for `roots`, with single-use nodes inlined and dead temporaries reused."""
    outputs = optimize_graphs(roots)
    local_names = dict(zip(inputs, _make_argument_names(len(inputs)), strict=True))
    order = sort_topologically(outputs)
    use_counts = Counter([*outputs, *(arg for node in order for arg in node.args)])
    code: dict[Expr, str] = {}
    depth: Counter[Expr] = Counter()
    reads: dict[Expr, list[Expr]] = {}  # the temporaries that a node's code reads
    lines: list[str] = []
    free_names: list[str] = []
    temporary_ids = count()
    pending_reads = use_counts.copy()
    for node in order:
        if not node.args:
            code[node] = local_names[node.name] if node.op == "symbol" else f"({node.value!r})"
            reads[node] = []
            continue
        args = [code[arg] for arg in node.args]
        template = templates.get(node.op)
        code[node] = template.format(*args) if template else _format_call(node.op, args)
        depth[node] = 1 + max(depth[arg] for arg in node.args)
        reads[node] = [temporary for arg in node.args for temporary in reads[arg]]
        if use_counts[node] > 1 or depth[node] >= _MAX_INLINE_DEPTH:
            for temporary in reads[node]:
                pending_reads[temporary] -= 1
                if not pending_reads[temporary]:
                    free_names.append(code[temporary])
            name = free_names.pop() if free_names else f"t{next(temporary_ids)}"
            lines.append(f"{name} = {code[node]}")
            code[node], depth[node], reads[node] = name, 0, [node]
    return _Body(lines, [code[output] for output in outputs], next(temporary_ids))


def _format_call(op: str, args: list[str]) -> str:
    if op not in OPERATIONS:
        raise KeyError(op)
    return f"{op}({', '.join(args)})"


def _define_function(
    arguments: list[str], lines: list[str], scope: dict[str, Any]
) -> CompiledFunction:
    source = "\n    ".join([f"def compiled({', '.join(arguments)}):", *lines])
    namespace = dict(scope)
    exec(compile(source, "<formula>", "exec"), namespace)
    function: CompiledFunction = namespace.pop("compiled")
    return function


def _call_in_chunks(function: CompiledFunction, chunk_size: int, *values: Any) -> tuple[Any, ...]:
    """Return `function(*values)`, evaluated `chunk_size` points at a time to bound memory."""
    shape = np.broadcast_shapes(*(value.shape for value in values))
    size = math.prod(shape)
    if size <= chunk_size:
        return function(*values)
    flat = [np.broadcast_to(value, shape).ravel() if value.ndim else value for value in values]
    results: list[Any] = []
    for start in range(0, size, chunk_size):
        check_cancelled()
        chunk = slice(start, start + chunk_size)
        chunk_results = function(*(value[chunk] if value.ndim else value for value in flat))
        results = results or [np.empty(size) for _ in chunk_results]
        for result, chunk_result in zip(results, chunk_results, strict=True):
            result[chunk] = chunk_result
    return tuple(result.reshape(shape) for result in results)


def _make_argument_names(count: int) -> list[str]:
    return [f"a{index}" for index in range(count)]


def _format_tuple(items: Sequence[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


def _flatten(items: Sequence[Any]) -> list[Any]:
    return [leaf for item in items for leaf in (item if isinstance(item, tuple) else (item,))]


def _unflatten(flat: list[Any], template: Sequence[Any], group: Any) -> tuple[Any, ...]:
    """Return `flat` nested like `template`, with the callable `group` building each inner tuple."""
    remaining = iter(flat)
    return tuple(
        group(list(islice(remaining, len(item)))) if isinstance(item, tuple) else next(remaining)
        for item in template
    )
