import pytest

from gd_desktop.document.io.locale import set_language


@pytest.fixture
def use_language():
    yield set_language
    set_language("en")
