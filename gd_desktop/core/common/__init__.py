"""Primitives that import nothing else from the project."""
