"""Maintenance scripts. Run one as `python -m scripts.NAME`."""
