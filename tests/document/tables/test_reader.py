import io
import os
import subprocess
import sys
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gd_desktop.core.common.cancellation import use_progress_callback
from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables import delimited, limits, reader
from gd_desktop.document.tables.column_selection import select_columns
from gd_desktop.document.tables.pandas_parser import parse_block
from gd_desktop.document.tables.reader import parse_cells, read_table
from gd_desktop.document.tables.rows import Row
from gd_desktop.document.tables.table_builder import TableBuilder

fast_settings = settings(max_examples=60, derandomize=True, deadline=None, database=None)
STUDY = {"hours": ["1", "2", "3"], "score": ["52.5", "58", "1395"]}
BODY = "1,52.5\n2,58\n3,1395\n"


def format_columns(table):
    return {
        column.name: [table.format_cell(row, index) for row in range(table.row_count)]
        for index, column in enumerate(table.columns)
    }


@pytest.fixture
def write_file(tmp_path):
    def save(text, encoding="utf-8", name="study.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        "hours,score\n" + BODY,
        "hours,score\r1,52.5\r2,58\r3,1395",
        "hours\tscore\r\n1\t52.5\r\n2\t58\r\n3\t1,395\r\n\x1a",
        "hours;score\n1;52,5\n2;58,0\n3;1.395\n",
        "sep=;\nhours;score;\n1;52,5;\n2;58;\n3;1 395;\n",
        "  hours   score\n 1  52.5\n 2    58\n 3 1395  \n",
        "hours score\n1 52,5\n2 58,0\n3 1395,0\n",
        "| hours | score |\n|---|---|\n| 1 | 52.5 |\n| 2 | 58 |\n| 3 | 1395 |\n",
        'hours, score\n\t1,\t52.5\n\t2, "58"\n\t3,"1,395"\n',
        "Study log, spring term\n\nhours,score\n1,52.5\n\n2,58\n3,1395\n,\n",
        "Study log\nYear,2024\n\nhours,score\n" + BODY,
        "hours,score\n(h),(points)\n" + BODY,
        "hours,score\n-,-\n" + BODY,
        "hours,score\n" + BODY + "\nSource: my diary, page 3, top\n",
        "hours,score\n" + BODY + "Total,1505.5\n",
        "hours,score\n1,52.5\n# a pause\n2,58\nhours,score\n3,1395\n",
        "# made today\n# hours score\n1 52.5\n2 58\n3 1395\n",
        "# hours,score\n" + BODY,
        ",hours,score\n,1,52.5\n,2,58\n,3,1395\n",
        "hours,score\n1,52.5,\n2,58,\n3,1395,\n",
    ],
)
def test_format_variants_parse_to_the_same_table(write_file, text):
    assert format_columns(read_table(write_file(text))) == STUDY
    assert format_columns(parse_cells(text)) == STUDY


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [
        ("공부시간", "cp949"),
        ("공부시간", "utf-8"),
        ("공부시간", "utf-16"),
        ("hours", "utf-8-sig"),
        ("durée", "cp1252"),
    ],
)
def test_each_supported_encoding_is_decoded(write_file, heading, encoding):
    table = read_table(write_file(f"{heading},score\n{BODY}", encoding))
    assert format_columns(table)[heading] == STUDY["hours"]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ("x", "y"), 3),
        ("0,1,2\n3,4,5\n", ("x1", "x2", "y"), 2),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", ("x1", "x2", "y"), 2),
        ("My data\n1,?\n" + BODY, ("x", "y"), 4),
        ("1,oops\n" + BODY, ("x", "y"), 4),
        ("a,b\nabout 1,5\n" + BODY, ("a", "b"), 4),
        ("a,b\nNA,NA\n" + BODY, ("a", "b"), 4),
        ('"",a,a,\n1,2,3,4.5\n2,3,4,5\n', ("#", "a", "a_2", "x4"), 2),
        ('"a" "b"\n"1" 2 3\n"2" 4 5\n', ("#", "a", "b"), 2),
        ("city,2015,2020\nSeoul,9.9,9.6\nBusan,3.4,3.3\n", ("city", "2015", "2020"), 2),
        (",0,1\n0,1.5,2\n1,2.5,3\n", ("#", "0", "1"), 2),
        ("study hours   final score\n1   52.5\n2   58\n", ("study hours", "final score"), 2),
        ('"study\nhours",score\n' + BODY, ("study hours", "score"), 3),
        ("y\n1\n2\n", ("y",), 2),
    ],
)
def test_header_detection_gives_expected_names_and_row_count(text, names, rows):
    table = parse_cells(text)
    assert (table.names, table.row_count) == (names, rows)


def test_column_is_numeric_when_most_filled_cells_are():
    table = parse_cells("n,a,b\n1,1,x\n2,?,7\n3,oops,y\n4,4,N/A\n5,-,x\n")
    assert format_columns(table)["a"] == ["1", "", "", "4", ""]
    assert format_columns(table)["b"] == ["x", "7", "y", "", "x"]


def test_total_is_excluded_and_reported_but_class_named_average_is_kept():
    table = parse_cells("city,a,b\nSeoul,1,2\nBusan,3,5\nTotal,4,7\n")
    assert format_columns(table)["a"] == ["1", "3"]
    assert "Total" in str(select_columns(table).reasons[0])
    assert parse_cells("grade,a\naverage,1\ngood,2\naverage,3\n").row_count == 3


def test_spellings_of_one_class_are_merged_and_reported():
    table = parse_cells("x,kind,gene\n1,cat,AA\n2,cat,Aa\n3,Cat.,aa\n4,dog,aa\n")
    assert [column.labels for column in table.columns[1:]] == [("cat", "dog"), ("AA", "Aa", "aa")]
    assert [str(note) for note in table.notes] == ["In kind, “Cat.” was read as “cat”."]


def test_pasted_thousands_separator_is_parsed():
    assert format_columns(parse_cells("a\tb\n1\t477\n2\t1,395\n"))["b"] == ["477", "1395"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("hours,score\n", "no rows"),
        ("a,b\n1,2\n2,1,395\n3,4\n", "Line 3 .*395"),
        ("a,b\n1,52,5\n2,58,5\n", "Line 2 .*3 cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "Line 3 .*4 6"),
        ('a,b\n1,2\n3,"4\n5,6\n', "Line 3 .*quote"),
        ("a;b\n1;1.395\n2;2.477\n", "column b .*1.395 or 1395"),
        ("a\tb\n1\t1,395\n2\t2,410\n", "column b .*1.395 or 1395"),
        ("\0\1\2\0binary", "neither"),
        ("1," * 201 + "\n", "200 columns"),
    ],
)
def test_refusals_name_the_file_and_the_cause(write_file, text, cause):
    with pytest.raises(Refusal, match=cause) as exception_info:
        read_table(write_file(text))
    assert "study.csv" in str(exception_info.value)


def test_invalid_path_or_sheet_is_refused(write_file, tmp_path):
    for path, sheet, cause in [
        (tmp_path / "absent.csv", None, "no file .*absent"),
        (tmp_path, None, "directory"),
        (write_file("not a workbook", name="broken.xlsx"), None, "broken.xlsx"),
        (write_file(BODY), "Data", "no sheet"),
    ]:
        with pytest.raises(Refusal, match=cause):
            read_table(path, sheet)


def test_file_over_row_or_size_limit_is_refused(write_file, monkeypatch):
    with pytest.raises(Refusal, match="2,000,000 rows"):
        read_table(write_file("1,2\n" * 2_001_000))
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    assert read_table(write_file("a,b\n" + BODY)).row_count == 3
    with pytest.raises(Refusal, match="3 rows"):
        read_table(write_file("a,b\n" + BODY + "4,5\n"))
    monkeypatch.setattr(limits, "MAX_BYTES", 5)
    with pytest.raises(Refusal, match="MB"):
        read_table(write_file(BODY))


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_workbook_opens_at_its_first_sheet_of_data(tmp_path, suffix):
    path = tmp_path / f"book{suffix}"
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame().to_excel(workbook, sheet_name="Empty")
        pd.DataFrame({"About": ["A study"]}).to_excel(workbook, sheet_name="Cover", index=False)
        study = pd.DataFrame({"hours": [1, 2, 3], "score": [52.5, 58, "1,395"]})
        study.to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)
        pd.DataFrame({"a": [7], "b": [True]}).to_excel(workbook, sheet_name="More", index=False)
    table = read_table(path)
    assert format_columns(table) == STUDY
    assert (table.sheet, table.path) == ("Data", path)
    assert table.sheets == ("Empty", "Cover", "Data", "More")
    assert format_columns(read_table(path, "more")) == {"a": ["7"], "b": ["TRUE"]}
    for sheet in ("Absent", "Empty"):
        with pytest.raises(Refusal, match=f"{sheet}.*Empty, Cover, Data, More"):
            read_table(path, sheet)


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), (" ", ".")])
def test_blocks_read_by_pandas_match_those_read_cell_by_cell(monkeypatch, separator, decimal):
    rng = np.random.RandomState(0)
    frame = pd.DataFrame({"a": rng.randn(900).round(5), "b": rng.randint(0, 9, 900)})
    frame["grouped"] = [f"{n:,}".replace(",", ",."[decimal == ","]) for n in range(700, 1600)]
    frame["truth"] = rng.choice(["true", "false"], 900)
    frame["kind"] = rng.choice(["cat", "big dog", "?"], 900)
    frame.loc[rng.choice(900, 20), "a"] = np.nan
    text = frame.to_csv(sep=separator, decimal=decimal, index=False, na_rep="NA")
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 3000)
    row_by_row = parse_cells(text)
    monkeypatch.setattr(delimited, "MIN_PANDAS_LENGTH", 0)
    assert format_columns(parse_cells(text)) == format_columns(row_by_row)
    np.testing.assert_array_equal(row_by_row.columns[0].values, frame["a"])
    np.testing.assert_array_equal(row_by_row.columns[2].values, np.arange(700, 1600))
    with pytest.raises(Refusal, match="Line 902"):
        parse_cells(text + separator.join("1234567") + "\n")


def test_empty_rows_do_not_slow_a_long_file_and_rows_of_na_still_count():
    builder = TableBuilder("t", [Row(1, ["1.5", "2"])], ",", None)
    frame = parse_block(b"1,2\n,\n3,4\n", ",", builder)
    assert frame.to_numpy().tolist() == [[1, 2], [3, 4]]
    assert parse_block(b"1,2\n,\nNA,NA\n", ",", builder) is None


@pytest.mark.parametrize("rows", [0, 200])
def test_overlong_line_is_refused_before_splitting(write_file, rows):
    with pytest.raises(Refusal, match="over 1 MB"):
        read_table(write_file(BODY * rows + "1," * 1_100_000))


def test_long_load_reports_progress_and_can_be_cancelled(write_file, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 10_000)
    path = write_file("a,b\n" + BODY * 4000)
    progress_values = []
    with use_progress_callback(progress_values.append):
        assert read_table(path).row_count == 12_000
    fractions = [progress for progress in progress_values if progress is not None]
    assert fractions == sorted(fractions) and len(set(fractions)) > 5 and fractions[-1] == 1

    def cancel(progress):
        if progress and progress > 0.5:
            raise CancelledError

    with use_progress_callback(cancel), pytest.raises(CancelledError):
        read_table(path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp949", "utf-16"])
def test_encoding_is_detected_from_a_late_non_ascii_chunk(write_file, monkeypatch, encoding):
    monkeypatch.setattr(reader, "_CHUNK_SIZE", 1000)
    table = read_table(write_file("a,city\n" + "1,none\n" * 999 + "2,서울특별시\n", encoding))
    assert table.columns[1].labels == ("none", "서울특별시")


def test_small_file_opens_without_pandas(write_file):
    script = (
        "import sys, pathlib; from gd_desktop.document.tables.reader import read_table;"
        "read_table(pathlib.Path(sys.argv[1])); sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, write_file(BODY)], check=True)


@fast_settings
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    st.sampled_from([",", ";", "\t", " ", "|"]),
)
def test_floats_round_trip_exactly(rows, separator):
    text = io.StringIO()
    np.savetxt(text, rows, "%.16e", separator, header=separator.join("abc"), comments="")
    table = parse_cells(text.getvalue())
    np.testing.assert_array_equal(np.transpose([c.values for c in table.columns]), rows)


@settings(fast_settings, max_examples=200)
@given(st.lists(st.sampled_from([*'01,.;"\t \n\n-#a가%', "NA", "1,2\n", "total"]), max_size=40))
def test_any_text_gives_a_dataset_or_a_refusal(tokens):
    try:
        dataset = select_columns(parse_cells("".join(tokens))).dataset
    except Refusal as refusal:
        assert str(refusal).endswith(".")
    else:
        assert np.isfinite(dataset.x).all() and np.isfinite(dataset.y).all()


def test_xls_workbook_opens():
    table = read_table(Path(__file__).parents[2] / "fixtures" / "study.xls")
    assert (format_columns(table), table.sheet) == (STUDY, "자료")


def test_blank_workbook_rows_are_skipped_and_report_progress(tmp_path):
    with pd.ExcelWriter(tmp_path / "gap.xlsx") as workbook:
        pd.DataFrame(STUDY).to_excel(workbook, index=False)
        workbook.sheets["Sheet1"]["A9000"] = "Source: a survey"
    reports = []
    with use_progress_callback(reports.append):
        assert format_columns(read_table(tmp_path / "gap.xlsx")) == STUDY
    assert any(0.3 < progress < 0.9 for progress in reports if progress)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires named pipes")
def test_table_is_read_from_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as executor:
        executor.submit(path.write_text, "hours,score\n" + BODY)
        assert format_columns(read_table(path)) == STUDY
