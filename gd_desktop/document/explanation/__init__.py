"""The content of the step card and of the plots, without Qt."""
