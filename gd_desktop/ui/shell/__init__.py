"""The composition root, which builds and connects the main window."""
