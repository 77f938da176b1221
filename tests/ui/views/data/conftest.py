import pytest


@pytest.fixture(autouse=True)
def _disable_suggested_fixes(monkeypatch):
    """Skip the search for fixes, which takes seconds on these deliberately unfinished runs."""
    monkeypatch.setattr("gd_desktop.ui.state.diagnosis_controller.suggest_fix", lambda *_: None)
