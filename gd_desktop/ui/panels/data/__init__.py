"""The panels that choose, edit and describe data."""
