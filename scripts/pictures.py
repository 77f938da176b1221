"""Regenerates the manual's images with the `export` command."""

import subprocess
import sys
from pathlib import Path

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[1] / "docs" / "pictures"
COMMON_OPTIONS = ["--view", "window", "--size", "1280x720"]
EXPORT_OPTIONS_BY_FILE = {
    "film.gif": "--example valley --eps 0.05",
    "window.png": "--example himmelblau --method gd,momentum --lr 0.005 --step 12",
    "window-ko.png": "--example valley --step 2",
}

if __name__ == "__main__":
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for name, options in EXPORT_OPTIONS_BY_FILE.items():
        language = "ko" if name.endswith("-ko.png") else "en"
        command = [sys.executable, "-m", "gd_desktop", "export", *COMMON_OPTIONS, *options.split()]
        command += ["--language", language, "--out", OUTPUT_DIRECTORY / name]
        subprocess.run(command, check=True)
