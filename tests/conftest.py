import os
import tempfile

import pytest

# Set before Qt is imported: no display, English, and a temporary directory for user settings.
os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["LANGUAGE"] = "en"
_home = tempfile.TemporaryDirectory()
for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"):
    os.environ[name] = _home.name
# run.py sets this, and no test may install a system package.
os.environ.pop("GD_DESKTOP_INSTALL_LIBRARIES", None)


def pytest_addoption(parser):
    parser.addoption(
        "--require-hangul-font",
        action="store_true",
        help="fail widget tests if no Hangul font is installed, instead of simulating one",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "korean: displays Korean text; CI repeats it with a font")


@pytest.hookimpl(tryfirst=True)  # before -m deselects
def pytest_collection_modifyitems(items):
    """Mark as `korean` each widget test that has "ko" as a parameter."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        has_korean_parameter = any(isinstance(value, str) and value == "ko" for value in parameters)
        if has_korean_parameter and "qapp" in item.fixturenames:
            item.add_marker("korean")
