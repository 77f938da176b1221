"""QPainter primitives shared by the screen, thumbnails and exports."""
