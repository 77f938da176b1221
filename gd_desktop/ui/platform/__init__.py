"""Process setup, theme and user settings."""
