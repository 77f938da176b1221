"""Computations over many runs."""
