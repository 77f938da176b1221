"""Image and video export of the views, and the Export menu."""
