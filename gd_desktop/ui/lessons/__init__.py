"""The lesson controller and its pane, menu and browser."""
