"""What the user works on: experiments, examples and tables. No Qt."""
