"""A view's entry in the registry."""

from collections.abc import Callable
from dataclasses import dataclass

from gd_desktop.core.common.messages import Message
from gd_desktop.document.model.evaluation import PreparedProblem


@dataclass(frozen=True)
class ViewSpec:
    name: str
    """What `--view` and saved files call it."""
    title: Message
    class_path: str
    """The view's class, as "module.Class" within `views`. It is imported when first shown."""
    is_applicable: Callable[[PreparedProblem], bool] = lambda prepared_problem: True
    overlay_groups: tuple[str, ...] = ()
    """Keys of the registry's overlay groups, each of which is an argument of the constructor."""
