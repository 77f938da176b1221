"""View base classes and shared plots."""
