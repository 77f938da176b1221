"""GD Desktop: gradient descent, one step at a time."""

__version__ = "0.1.0"
