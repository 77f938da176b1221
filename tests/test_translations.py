import gettext
import re
import subprocess
import sys
from string import Formatter

from scripts.translations import PO, messages_in_source


def get_placeholders(text):
    return {part[1:] for part in Formatter().parse(text) if part[1]}


def test_every_message_has_korean_with_the_same_placeholders():
    with PO.with_suffix(".mo").open("rb") as file:
        catalog = gettext.GNUTranslations(file)._catalog
    invalid_messages = []
    for message in messages_in_source():
        is_plural = isinstance(message, tuple)
        korean = catalog.get((message[0], 0) if is_plural else message)
        if not korean or get_placeholders(korean) != get_placeholders(
            message[1] if is_plural else message
        ):
            invalid_messages.append(message)
    assert not invalid_messages, "Run `python -m scripts.translations`."


def run_in_korean(*arguments):
    """Return the output of a new process, since option help is translated once, at import."""
    command = [sys.executable, "-X", "utf8", "-m", "gd_desktop", *arguments, "--language=ko"]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def test_command_line_output_is_translated():
    assert "안장점" in run_in_korean("run", "-f", "x^2 - y^2", "--start", "1,0", "--lr", "0.1")
    assert not re.search("Usage|Options|Show this|Print", run_in_korean("run", "--help"))
    report = run_in_korean("inspect", "-f", "x^2 - y^2", "--at", "1,0", "--critical-points")
    assert "안장점" in report
    assert not re.search("[a-z]{3}", report)
