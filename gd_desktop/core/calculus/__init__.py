"""Critical points, Taylor series and the chain rule."""
