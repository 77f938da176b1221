"""The mathematics. No Qt, threads or files; `notebook.descend` is the short way in."""
