"""The entry point of the frozen executable."""

import os
import sys

# Without a console, sys.stdout and sys.stderr are None, which libraries do not handle.
for name in ("stdout", "stderr"):
    if getattr(sys, name) is None:
        setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115

if __name__ == "__main__":
    from gd_desktop.cli.main import main

    main()
