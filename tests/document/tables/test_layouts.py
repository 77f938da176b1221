"""Headers, orientation, summary rows, second tables and other formats."""

import pandas as pd
import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.reader import parse_cells, read_table

PEOPLE = "name,x,y\nAnn,1,30\nBob,2,50\nCy,4,20\nDee,9,60\nEd,4,40\n"
CITIES = "city,2019,2020\nSeoul,1,3\nBusan,2,5\nDaegu,3,7\n"
XY = "x,y\n1,3\n2,5\n3,7\n"


def get_last_column(table):
    return table.columns[-1].values.tolist()


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("지역,2020,2020\n지역,가구,인구", ("지역", "가구", "인구")),
        ("지역,2020,\n,가구,인구", ("지역", "가구", "인구")),
        ("지역,2020.01,2020.02\n지역,인구,인구", ("지역", "2020.01 인구", "2020.02 인구")),
        ("지역,2020,2020\n지역,합계,합계\n지역,발생,검거", ("지역", "발생", "검거")),
        ("지역,2020,2020\n지역,살인,강도\n지역,발생,발생", ("지역", "살인 발생", "강도 발생")),
        ("통계표\n지역,2019,2020\n지역,인구,인구", ("지역", "2019 인구", "2020 인구")),
        ("city,men,women\ncity,count,count", ("city", "men count", "women count")),
        ("city,2020,2019", ("city", "2020", "2019")),
        ("이름,1차,2차", ("이름", "1차", "2차")),
    ],
)
def test_multi_row_and_year_headers_give_names_and_no_observation(header, names):
    table = parse_cells(header + "\n가,120,300\n나,150,340\n다,90,260\n라,95,200\n")
    assert (table.names, get_last_column(table)) == (names, [300, 340, 260, 200])


def test_merged_year_cells_of_a_workbook_prefix_each_heading(tmp_path):
    rows = [["", 2019, "", 2020, ""], ["city", "m", "f", "m", "f"]]
    rows += [[city, 1, 2, 3, value] for value, city in enumerate("abcdef")]
    pd.DataFrame(rows).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    table = read_table(tmp_path / "t.xlsx")
    assert table.names == ("city", "2019 m", "2019 f", "2020 m", "2020 f")
    assert table.row_count == 6


@pytest.mark.parametrize("first_row", ["1985,2099", "1950,1990", "2000,2000", "2050,1900"])
def test_year_like_first_row_is_data_when_other_rows_are_similar(first_row):
    assert parse_cells(first_row + "\n1500,1600\n1200,1250\n2400,2500\n").row_count == 4


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("x,1,2,3,4\ny,3,5,7,9\n", ("x", "y")),
        ("x 1 2 3 4\ny 3 5 7 9\n", ("x", "y")),
        ("x: 1, 2, 3, 4\ny: 3, 5, 7, 9\n", ("x", "y")),
        ("x = 1 2 3 4\ny = 3 5 7 9\n", ("x", "y")),
        ("Study hours 1 2 3 4\nScore 3 5 7 9\n", ("Study hours", "Score")),
        ("Table 1\nYear\t2019\t2020\t2021\t2022\nSales\t3\t5\t7\t9\n", ("Year", "Sales")),
        ("| x | 1 | 2 | 3 | 4 |\n|---|---|---|---|---|\n| y | 3 | 5 | 7 | 9 |\n", ("x", "y")),
        ("학생,A,B,C,D\n시간,1,2,3,4\n점수,3,5,7,9\n", ("학생", "시간", "점수")),
        ("Student,Ann,Bob,Mark,Dee\nHours,1,2,3,4\nScore,3,5,7,9\n", ("Student", "Hours", "Score")),
        (
            "이름,가람,나래,다솜,라온\n공부 시간,1,2,3,4\n점수,3,5,7,9\n",
            ("이름", "공부 시간", "점수"),
        ),
        ("Pot,p1,p2,p3,p4\nWater (l),1,2,3,4\nYield,3,5,7,9\n", ("Pot", "Water (l)", "Yield")),
        ("mass,1 kg,2 kg,3 kg,4 kg\nlength,3,5,7,9\n", ("mass", "length")),
    ],
)
def test_table_with_one_variable_per_row_is_transposed(text, names):
    table = parse_cells(text)
    assert (table.names, get_last_column(table)) == (names, [3, 5, 7, 9])
    assert "one variable" in str(table.notes[0])


@pytest.mark.parametrize(
    "text",
    [
        "name,math,art,music,law\nAnn,1,2,3,4\nBob,5,6,7,8\n",
        "Name,Math,Art,Music,Law\nMark,1,2,3,4\nBob,5,6,7,8\n",
        "Country,Exports,Imports,Debt\nKorea (South),1,2,3\nCongo (Brazzaville),3,4,5\n",
        "name,A,B,C,D\nAnn,1,2,3,4\n",
        "city,2015,2020\nSeoul,1,2\nBusan,3,4\n",
        "a,1,2,3,cat\nb,4,5,6,dog\n",
    ],
)
def test_short_ordinary_table_is_not_transposed(text):
    assert not parse_cells(text).notes


@pytest.mark.parametrize(
    "text",
    [
        PEOPLE + "Min,1,20\nMax,9,60\nSD,3.08,15.8\n",
        PEOPLE + "\nCount,5,5\nMean,4,40\nStd. Dev.,3.1,15.8\nMedian,4,40\nRange,8,40\nN,5,5\n",
        PEOPLE + "Max,9,60\n",
        PEOPLE + "count,5,5\nmean,4,40\nmin,1,20\n25%,2,30\n75%,4,50\nmax,9,60\n",
        PEOPLE + "Min,1,20\nQ1,2,30\nMax,9,60\n",
        PEOPLE + "평균,4,40\n최댓값,9,60\n표준편차,3,16\n",
        PEOPLE + "Total (n=5),20,200\n",
        PEOPLE + ",20,200\n",
        PEOPLE.replace("Ann", "서울특별시,20,200\nAnn"),
        PEOPLE.replace("Ann", "전국,3.9,41\nAnn"),
        PEOPLE.replace("Cy", "소계,1.4,41\nCy") + "소계,5,42\n합계,4,41\n",
        PEOPLE.replace("Cy", "Total,3,80\nCy") + "Total,17,120\n",
        PEOPLE.replace("Cy", "East Total,3,80\nCy") + "West Total,17,120\nGrand Total,20,200\n",
        PEOPLE.replace("Ann", "계,3,80\nAnn").replace("Cy", "계,17,120\nCy"),
        "x,y\n1,30\n2,50\nSubtotal,80\n4,20\n9,60\n4,40\nMax,60\n",
    ],
)
def test_summary_rows_are_excluded_with_a_note(text):
    table = parse_cells(text)
    assert get_last_column(table) == [30, 50, 20, 60, 40]
    assert "summarize" in str(table.notes[0])


@pytest.mark.parametrize(
    "rows",
    [
        "Max,3,35\n",
        "Min,3,35\nTotal Recall,5,5\n",
        "SD,3,35\nTX,5,5\n",
        "total,3,35\npartial,5,5\ntotal,7,15\n",
        "Fay,20,199\n",
        "Fay,absent,sick\nGus,5,5\n",
        "Max,3,35\nMin,5,5\n",
        "SE,3,35\nN,7,15\n",
    ],
)
def test_observation_named_like_a_statistic_is_kept(rows):
    assert parse_cells(PEOPLE + rows).row_count == 5 + rows.count("\n")


@pytest.mark.parametrize(
    "second",
    ["\nu,v\n1,9\n2,8\n", "Test set\nx,y\n1,9\n", "\nb\nu,v,w\n" + "1,2,3\n" * 20, ",\nu,v\n1,9\n"],
)
@pytest.mark.parametrize("repeat_count", [1, 200])
def test_second_table_is_excluded_with_a_note(second, repeat_count, parser_backend):
    table = parse_cells("x,y\n" + "1,3\n2,5\n3,7\n" * repeat_count + second)
    assert get_last_column(table) == [3, 5, 7] * repeat_count
    assert "second table" in str(table.notes[0])


@pytest.mark.parametrize("header", ["city,2019,2020", "city,men,women"])
@pytest.mark.parametrize(
    "second",
    [
        "\ncity,2021,2022",
        "Deaths\ncity,2019,2020",
        ",,\ntown,2025,2020",
        "\ncity,u,v",
        "\ncity,2021",
    ],
)
@pytest.mark.parametrize("repeat_count", [1, 200])
def test_second_table_is_excluded_when_a_header_has_years(
    header, second, repeat_count, parser_backend
):
    rows = "Seoul,1,3\nBusan,2,5\nDaegu,3,7\n" * repeat_count
    table = parse_cells(f"{header}\n{rows}{second}\nSeoul,8,9\nBusan,6,4\n")
    assert get_last_column(table) == [3, 5, 7] * repeat_count
    assert "second table" in str(table.notes[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CITIES + "city,2019,2020\nJeju,4,9\n", [3, 5, 7, 9]),
        ("car,from,to\nA,1990,1995\nB,2001,2004\n\nC,2010,2012\n", [1995, 2004, 2012]),
        ("city,u,v\nA,1500,1700\nB,2500,2600\nC,2010,2012\n", [1700, 2600, 2012]),
        (XY + "2001,2005\n", [3, 5, 7, 2005]),
    ],
)
def test_year_like_row_that_starts_no_table_continues_it(text, expected):
    assert get_last_column(parse_cells(text)) == expected


@pytest.mark.parametrize("break_text", ["\nx,y\n", "\nPage 2\nx,y\n", "\nGroup B\n", "\n"])
def test_repeated_header_or_section_title_continues_the_table(break_text):
    assert get_last_column(parse_cells(XY + break_text + "4,9\n")) == [3, 5, 7, 9]


def test_metadata_above_the_header_is_not_the_first_table():
    table = parse_cells("Station,108,Elevation,85\nLat,37.5,Lon,127\n\n" + XY + "4,9\n" * 7)
    assert (table.names, table.row_count) == (("x", "y"), 10)


def test_quoted_first_cell_and_spaced_heading_do_not_hide_the_commas():
    rows = "".join(f'"2001. 0{month}",{month}.5,-,-,-,-,-,{month}\n' for month in range(1, 9))
    table = parse_cells('"period",output index,a,b,c,d,e,jobs\n' + rows)
    assert (table.names[1], table.row_count) == ("output index", 8)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2015,2020\n1500,1600\n2400,2500\n", "Line 1 .*header of years or a row of data"),
        (XY + "u,v\n1,9\n", "Line 5 .*second table or a row"),
        (CITIES + "city,2021,2022\nSeoul,8,9\n", "Line 5 .*second table or a row"),
        ("a,u,v\nA,1500,1700\nB,2500,2600\n\nC,2010,2012\n", "Line 5 .*second table or a row"),
        (
            "Cook,Ann,Bob,Cy,Dee\nEggs,1,2,3,4\nCakes,3,5,7,9\n",
            "columns .Ann, .* rows .Eggs, Cakes",
        ),
        ("1 234,5\n2 345,6\n", "separator .*1 234 | 5"),
        ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "JSON"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "JSON"),
        ("[[1, 2],\n[3, 4]]", "JSON"),
        ("% rigs\n@RELATION r\n@attribute a real\n@data\n1,2\n", "ARFF"),
        ('title.en = "A"\n[[page]]\nstart = [1, 2]\n', "lesson"),
        ("<html><table><tr><td>1,2", "HTML"),
    ],
)
def test_tie_or_other_format_is_refused_by_name(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse_cells(text)
