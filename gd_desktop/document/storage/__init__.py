"""Experiments as `.gdx` files."""
