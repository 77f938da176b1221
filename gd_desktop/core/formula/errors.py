"""The formula syntax error, and the size limits of a formula."""

from gd_desktop.core.common.messages import Refusal

# These bound parsing time, recursion depth and the size of the Hessian.
MAX_CHARACTERS = 5_000
MAX_DEPTH = 50
MAX_VARIABLES = 50
MAX_OPERATIONS = 10_000  # after definitions, matrices and sums are expanded


class FormulaError(Refusal):
    """An invalid formula. `text[start:end]` is the offending part of the input."""

    start = end = 0

    def with_span(self, start: int, end: int) -> FormulaError:
        self.start, self.end = start, end
        return self


def make_nesting_error() -> FormulaError:
    return FormulaError("A formula can have at most {limit} levels of nesting.", limit=MAX_DEPTH)


def make_variable_limit_error() -> FormulaError:
    return FormulaError("A formula can have at most {limit} variables.", limit=MAX_VARIABLES)


def make_size_error() -> FormulaError:
    return FormulaError(
        "A formula can expand to at most {limit} operations.", limit=f"{MAX_OPERATIONS:,}"
    )


def make_constraint_error() -> FormulaError:
    return FormulaError(
        "A formula cannot have a constraint. Substitute it into the objective, or add a penalty "
        "term. Projected descent needs an update rule that projects each step."
    )
