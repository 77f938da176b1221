import pytest

from gd_desktop.document.tables import delimited


@pytest.fixture(params=["csv module", "pandas"])
def parser_backend(request, monkeypatch):
    """Run the test on both code paths for the lines after the first 300."""
    if request.param == "pandas":
        monkeypatch.setattr(delimited, "BLOCK_LENGTH", 500)
        monkeypatch.setattr(delimited, "MIN_PANDAS_LENGTH", 0)
