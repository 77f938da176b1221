import re

from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.model.view_options import OPTIONS_BY_KEY

ROOT = RESOURCE_DIRECTORY.parent


def test_every_view_option_in_the_manual_is_declared():
    manual = (ROOT / "docs" / "writing-lessons.md").read_text("utf-8")
    rows = manual.split("| View | Options |")[1].split("\n\n")[0].splitlines()[2:]
    names = {name for row in rows for name in re.findall(r"`([a-z-]+)", row.split("|")[2])}
    assert names - set(OPTIONS_BY_KEY) == {"derivative"}  # a tab that a description mentions
