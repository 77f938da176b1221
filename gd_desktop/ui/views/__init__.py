"""The pictures. A view draws the scene it is given, and reports gestures as edits."""
