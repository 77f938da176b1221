"""The panels that surround the plots."""
