"""`python run.py benchmark [NAME…]` prints a Markdown table. It exits 1 if a target is missed."""

import os
import sys
import tempfile
from importlib import import_module

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the window, and for the baselines too
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def main(names):
    groups = {
        name.removeprefix("measure_").replace("_", "-"): function
        for module in ("solver", "verdict", "window", "lecture", "process")
        for name, function in vars(import_module(f"benchmarks.{module}_rows")).items()
        if name.startswith("measure_")
    }
    if unknown_names := set(names) - set(groups):
        sys.exit(f"No benchmark {', '.join(unknown_names)}. There are: {', '.join(groups)}.")
    print("| work | median | 95th | baseline | ratio | target |\n|---|---|---|---|---|---|")
    is_target_missed = False
    for name in names or groups:
        for row in groups[name]():
            print("|", " | ".join(row.format_cells()), "|", flush=True)
            is_target_missed |= not row.meets_target
    return int(is_target_missed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:  # isolates the user's own settings
        os.environ.update(XDG_CONFIG_HOME=home, XDG_DATA_HOME=home, LANGUAGE="en")
        sys.exit(main(sys.argv[1:]))
