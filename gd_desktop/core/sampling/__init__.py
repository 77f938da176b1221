"""Samples of an objective, for drawing it."""
