"""Marker shapes, which distinguish runs without relying on color."""

import math
from functools import cache

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath, QPolygonF

STAR = -1

# Shape: (vertex count, angle of the first vertex in degrees, relative radii that alternate).
_POLYGONS = {
    1: (4, 45, (1.25,)),
    2: (3, -90, (1.4,)),
    3: (4, 0, (1.35,)),
    4: (3, 90, (1.4,)),
    5: (5, -90, (1.2,)),
    6: (8, 45, (1.5, 0.65)),
    7: (8, 0, (1.5, 0.65)),
    STAR: (10, -90, (1.3, 0.58)),
}


@cache
def get_marker_path(shape: int, radius: float) -> QPainterPath:
    """Return the outline of `shape` with `radius`, centered on the origin. Shape 0 is a circle."""
    path = QPainterPath()
    if shape not in _POLYGONS:
        path.addEllipse(QPointF(), radius, radius)
        return path
    vertex_count, start_degrees, radii = _POLYGONS[shape]
    polygon = QPolygonF()
    for index in range(vertex_count):
        angle = math.radians(start_degrees + 360 * index / vertex_count)
        distance = radius * radii[index % len(radii)]
        polygon.append(QPointF(distance * math.cos(angle), distance * math.sin(angle)))
    path.addPolygon(polygon)
    path.closeSubpath()
    return path
