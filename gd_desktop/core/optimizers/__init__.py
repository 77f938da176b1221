"""The update rules. Importing their modules registers them."""

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.optimizers import first_order, line_search_methods, second_order  # noqa: F401
from gd_desktop.core.optimizers.base import OPTIMIZERS, OptimizerSpec

__all__ = ["OPTIMIZERS", "OptimizerSpec", "get_optimizer"]


def get_optimizer(name: str) -> OptimizerSpec:
    """Return the optimizer spec registered as `name`, or refuse the name."""
    if name not in OPTIMIZERS:
        raise Refusal(
            "There is no method “{name}”. The methods: {names}.",
            name=name,
            names=", ".join(OPTIMIZERS),
        )
    return OPTIMIZERS[name]
