"""The command line: options in, an Experiment out, and reports."""
