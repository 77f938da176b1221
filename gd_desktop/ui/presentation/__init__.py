"""Presenter mode: a full-screen layout with larger text, controlled by a clicker."""
