"""Background computation."""
