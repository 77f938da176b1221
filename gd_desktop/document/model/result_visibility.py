"""The view options with which a lesson page hides its answer."""

from gd_desktop.document.model import view_options
from gd_desktop.document.model.view_options import OptionValue
from gd_desktop.document.model.view_state import ViewState

_PAGE_ONLY_OPTIONS = (
    view_options.FUTURE_STEPS.key,
    view_options.DERIVATIVES.key,
    view_options.SUGGESTED_FIXES.key,
)


def get_persistent_options(view: ViewState) -> dict[str, OptionValue]:
    """Return the options of `view` that carry over to the next page."""
    return {name: value for name, value in view.options.items() if name not in _PAGE_ONLY_OPTIONS}


def is_lesson_view(view: ViewState) -> bool:
    return view_options.DERIVATIVES.key in view.options  # only lesson pages set it


def shows_suggested_fixes(view: ViewState) -> bool:
    return view.get_option(view_options.SUGGESTED_FIXES)


def shows_derivatives(view: ViewState) -> bool:
    """Return whether derivatives are visible. `ahead` also shows them: they have no toggle."""
    return view.get_option(view_options.FUTURE_STEPS) or view.get_option(view_options.DERIVATIVES)
