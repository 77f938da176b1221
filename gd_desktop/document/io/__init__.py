"""File primitives and bundled resources."""
