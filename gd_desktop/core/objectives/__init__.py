"""Models, their losses, and fitting them to data."""
