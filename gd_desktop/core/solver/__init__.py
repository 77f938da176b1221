"""The descent loop, its configuration and its result."""
