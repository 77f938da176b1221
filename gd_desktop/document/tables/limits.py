"""Size limits for tables, and for lists in messages about them."""

from collections.abc import Sequence

from gd_desktop.core.common.messages import Refusal

MAX_ROWS = 2_000_000
MAX_COLUMNS = 200
MAX_BYTES = 500_000_000
MAX_CLASSES = 100


def check_shape(name: str, *, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise Refusal("{name} is past the limit of {limit} rows.", name=name, limit=f"{MAX_ROWS:,}")
    if columns > MAX_COLUMNS:
        raise Refusal("{name} is past the limit of {limit} columns.", name=name, limit=MAX_COLUMNS)


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        limit = MAX_BYTES // 10**6
        raise Refusal("{name} is past the limit of {limit} MB.", name=name, limit=limit)


def join_truncated(items: Sequence[object], limit: int) -> str:
    """Return the first `limit` of `items`, joined with commas, and an ellipsis for any others."""
    return ", ".join(map(str, items[:limit])) + ", …" * (len(items) > limit)
