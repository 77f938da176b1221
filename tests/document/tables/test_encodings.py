import pytest

from gd_desktop.document.tables.reader import read_table


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [
        ("θ", "utf-8"),
        ("prix €", "utf-8"),
        ("t °C", "utf-8"),
        ("년", "utf-8"),
        ("년", "cp949"),
        ("℃", "cp949"),
        ("Größe", "cp1252"),
        ("€", "cp1252"),
        ("θ", "utf-16"),
    ],
)
def test_single_non_ascii_heading_is_decoded(tmp_path, heading, encoding):
    path = tmp_path / "few.csv"
    path.write_bytes(f"{heading},y\n1,2.5\n2,3.5\n3,4\n".encode(encoding))
    assert read_table(path).names == (heading, "y")


def test_unicode_minus_sign_is_parsed(tmp_path):
    path = tmp_path / "minus.csv"
    path.write_bytes("x,y\n1,−5.5\n2,3.5\n3,4\n".encode())
    assert read_table(path).columns[1].values.tolist() == [-5.5, 3.5, 4]
