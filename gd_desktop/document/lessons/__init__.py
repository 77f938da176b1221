"""Lessons: their format, the facts that their text draws on, and the checks on them."""
