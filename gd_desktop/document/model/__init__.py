"""The immutable experiment and its evaluation."""
