"""Finds rows that aggregate other rows: totals, subtotals and closing statistics."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.document.tables.column_builder import ColumnBuilder

Statistic = Callable[[FloatArray], Sequence[float]]
_STATISTICS_BY_LABELS: dict[str, Statistic] = {
    "total totals grandtotal subtotal subtotals sum summe gesamt zwischensumme overall all "
    "합계 총계 총합 총합계 소계 계 합 요약 전체 전국": lambda x: [x.sum(), x.mean()],
    "mean average avg mittelwert 평균": lambda x: [x.mean()],
    "min minimum 최소 최솟값 최소값 최저": lambda x: [x.min()],
    "max maximum 최대 최댓값 최대값 최고": lambda x: [x.max()],
    "median 중앙값 중간값 중위수": lambda x: [np.median(x)],
    "sd std stdev stddev stdevp stdevs standarddeviation 표준편차": lambda x: [
        x.std(),
        x.std(ddof=1),
    ],
    "var variance 분산": lambda x: [x.var(), x.var(ddof=1)],
    "se sem stderr standarderror 표준오차": lambda x: [x.std(ddof=1) / len(x) ** 0.5],
    "range 범위": lambda x: [np.ptp(x)],
    "count n 개수": lambda x: [len(x)],
}
_STATISTICS = {
    label: statistic
    for labels, statistic in _STATISTICS_BY_LABELS.items()
    for label in labels.split()
}
# These never name an observation. The other labels can: Max, SD (South Dakota), a total eclipse.
_UNAMBIGUOUS_LABELS = frozenset(
    {"subtotal", "subtotals", "grandtotal", "zwischensumme", "소계", "합계", "총계", "총합계"}
)
# These name an aggregate when they occur once, in the first row or the last rows.
_EDGE_LABELS = frozenset(
    {"total", "totals", "sum", "mean", "average", "summe", "gesamt", "median", "stdev", "stddev"}
    | {"standarddeviation", "variance", "총합", "계", "평균", "전체", "전국", "표준편차", "분산"}
)
# These count only inside a closing block.
_MINOR_STATISTIC = re.compile(
    r"q[1-3]|iqr|cv|mode|최빈값|[\d.]+%|.*(qu\.|quartile|percentile|skew|kurt|사분위).*",
    re.IGNORECASE,
)
_MAX_BLOCK_ROWS = 20  # Excel's descriptive statistics have 13 rows
_LABEL_COLUMN_COUNT = 3  # as in region, district, category
_MAX_LABEL_LENGTH = 60
_MAX_VERIFIED_ROWS = 20  # per label; a sample bounds the time on a long file
_RELATIVE_TOLERANCE = 0.005  # aggregates are printed rounded
_MIN_UNLABELED_ADDENDS = 4  # with fewer, a row equals the sum of the others by coincidence
_TOKEN = re.compile(r"[^\W\d_]+")


def find_summary_rows(columns: Sequence[ColumnBuilder], is_excluded: BoolArray) -> dict[int, str]:
    """Return the label of each aggregate row by its index, ignoring rows in `is_excluded`."""
    if not any(column.labels or np.isnan(column.numbers[-1:]).any() for column in columns):
        return {}
    indices = np.flatnonzero(~is_excluded)
    numeric = [column.numbers for column in columns if column.is_mostly_numeric]
    summaries: dict[int, str] = {}
    for column in columns[:_LABEL_COLUMN_COUNT]:
        closing_block = _find_closing_block(column, indices, numeric)
        indices = indices[: len(indices) - len(closing_block)]
        summaries |= closing_block | _find_labeled_rows(column, indices, numeric)
    if not summaries and len(indices) > _MIN_UNLABELED_ADDENDS:
        for index, others in ((int(indices[0]), indices[1:]), (int(indices[-1]), indices[:-1])):
            if np.isnan(columns[0].numbers[index]) and _is_exact_sum(index, others, numeric):
                summaries[index] = columns[0].get_label(index) or str(index + 1)
    return summaries


def _find_closing_block(
    column: ColumnBuilder, indices: IndexArray, numeric: Sequence[FloatArray]
) -> dict[int, str]:
    """Return the labels of the last rows by index, if they are statistics such as Min and Max."""
    labels: dict[int, str] = {}
    keys: dict[int, str] = {}
    for index in indices[::-1][: min(_MAX_BLOCK_ROWS, len(indices) - 1)].tolist():
        labels[index] = label = column.get_label(index)
        if (key := _normalize_label(label)) in _STATISTICS:
            keys[index] = key
        elif not _MINOR_STATISTIC.fullmatch(label):
            break
    if (key_count := len(set(keys.values()))) < 2:
        return {}
    start = min(keys)  # Q1 to Q4 above this row are quarters
    block = {index: label for index, label in labels.items() if index >= start}
    is_confirmed = len(set(block.values())) == len(block) and (
        keys[start] in _EDGE_LABELS | _UNAMBIGUOUS_LABELS
        or key_count > 2
        or _is_aggregate(start, _STATISTICS[keys[start]], indices[: -len(block)], numeric)
    )
    return block if is_confirmed else {}


def _find_labeled_rows(
    column: ColumnBuilder, indices: IndexArray, numeric: Sequence[FloatArray]
) -> dict[int, str]:
    keys = {code: key for label, code in column.labels.items() if (key := _get_key(label))}
    if not keys:
        return {}
    codes = column.codes[indices]
    is_candidate = np.isin(codes, list(keys))
    data = indices[~is_candidate]
    if not len(data):
        return {}
    rows_by_key: dict[tuple[str, bool], list[int]] = {}
    labels = list(column.labels)
    for index, code in zip(indices[is_candidate].tolist(), codes[is_candidate], strict=True):
        is_exact = _normalize_label(labels[code]) == keys[code]
        rows_by_key.setdefault((keys[code], is_exact), []).append(index)
    summaries: dict[int, str] = {}
    for (key, is_exact), rows in rows_by_key.items():
        check_cancelled()
        is_at_edge = len(rows) == 1 and not data[0] < rows[0] < data[-1]
        is_certain = is_exact and (
            key in _UNAMBIGUOUS_LABELS
            or column.is_mostly_numeric
            or (is_at_edge and key in _EDGE_LABELS)
        )
        sample = rows[:_MAX_VERIFIED_ROWS]
        matches = (_is_aggregate(index, _STATISTICS[key], data, numeric) for index in sample)
        if (is_certain and len(rows) <= len(data)) or 2 * sum(matches) > len(sample):
            summaries |= {index: labels[column.codes[index]] for index in rows}
    return summaries


def _normalize_label(label: str) -> str:
    return "".join(filter(str.isalnum, label.partition("(")[0].casefold()))


def _get_key(label: str) -> str | None:
    """Return the key in `_STATISTICS` of a `label` such as "Std. Dev." or "Seoul total"."""
    if len(label) > _MAX_LABEL_LENGTH or not (tokens := _TOKEN.findall(label.casefold())):
        return None
    if (key := "".join(tokens)) in _STATISTICS and _normalize_label(label) == key:
        return key
    return next((key for key in (tokens[-1], tokens[0]) if key in _STATISTICS and key != "n"), None)


def _iter_groups(index: int, data: IndexArray) -> Iterator[IndexArray]:
    """Yield the groups of `data` that the row at `index` could aggregate."""
    split = int(np.searchsorted(data, index))
    before, after = data[:split], data[split:]
    yield before[before == np.arange(index - len(before), index)]
    yield after[after == np.arange(index + 1, index + 1 + len(after))]
    yield data


@np.errstate(all="ignore")
def _is_aggregate(
    index: int, statistic: Statistic, data: IndexArray, numeric: Sequence[FloatArray]
) -> bool:
    """Return whether most numbers of the row at `index` are the `statistic` of a group of rows."""
    columns = [numbers for numbers in numeric if not np.isnan(numbers[index])]
    for group in _iter_groups(index, data):
        match_count = 0
        for numbers in columns:
            values = numbers[group][~np.isnan(numbers[group])]
            if len(values) > 1:
                expected = statistic(values)
                is_equal = np.isclose(expected, numbers[index], _RELATIVE_TOLERANCE, atol=0)
                match_count += bool(is_equal.any() or numbers[index] in np.round(expected, 1))
        if 2 * match_count > len(columns):
            return True
    return False


@np.errstate(all="ignore")
def _is_exact_sum(index: int, others: IndexArray, numeric: Sequence[FloatArray]) -> bool:
    """Return whether the row at `index` has at least two numbers, each the sum of `others`."""
    columns = [numbers for numbers in numeric if numbers[index] > 0]
    return len(columns) > 1 and all(
        np.nanmax(numbers[others], initial=0) < numbers[index]
        and np.isclose(np.nansum(numbers[others]), numbers[index], rtol=1e-9, atol=0)
        for numbers in columns
    )
