"""Parsing, differentiation, printing and compilation of formulas."""
