"""What leaves the app as text: the steps, a script, and the step card."""
