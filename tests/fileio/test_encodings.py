"""A sheet's text comes out as it was typed, however short it is, or the sheet is refused."""

import pytest

from owcd.errors import OwcdError
from owcd.fileio.sheets import read_sheets

WESTERN = ["Dächs", "Écureuil", "ñandú", "ærfugl", "João", "Steller’s jay", "ÉÈ", "°C", "½", "€"]
OTHERS = ["狐", "лиса", "タヌキ", "żubr", "🦊"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding=None):
        (tmp_path / "sheet.csv").write_bytes(content)
        [sheet] = read_sheets(tmp_path / "sheet.csv", lambda cell: ".jpg" in cell, encoding)
        return sheet

    return read


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("end", ["", "\r\n"])
def test_one_row_is_enough_to_tell_the_encoding(read, encoding, end):
    for name in WESTERN if encoding == "cp1252" else WESTERN + OTHERS:
        sheet = read(f"IMG_1.jpg,{name}{end}".encode(encoding))
        assert [row.cells for row in sheet.rows] == [["IMG_1.jpg", name]]
        assert (sheet.encoding == "cp1252") == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_be_in_the_last_row_of_a_long_sheet(read, encoding):
    text = "IMG_0001.jpg,red fox\n" * 12_000 + "last.jpg,Dächs\n"  # past where chardet stops
    assert read(text.encode(encoding)).rows[-1].cells == ["last.jpg", "Dächs"]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", "лиса барсук"),
        ("cp1250", "żubr łoś"),
        ("cp1250", "liška veverka zajíc tchoř"),
        ("cp1253", "αλεπού ασβός"),
        ("cp1254", "tavşan yaban_kedisi dağ_keçisi"),
        ("gbk", "狐狸 野猪"),
        ("shift_jis", "タヌキ キツネ"),
        ("euc_kr", "너구리 고라니"),
    ],
)
def test_a_regional_encoding_is_not_read_as_windows_1252(read, encoding, names):
    content = "".join(f"IMG_1.jpg,{name}\n" for name in names.split()).encode(encoding)
    with pytest.raises(OwcdError, match="--encoding"):
        read(content)
    assert [row.cell(1) for row in read(content, encoding).rows] == names.split()


def test_plain_letters_are_not_said_to_be_windows_1252(read):
    assert read(b"MZ01.jpg,fox\n").encoding != "cp1252"


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8-sig", "utf-16"])
def test_a_named_encoding_holds_unless_the_file_has_a_mark(read, encoding):
    assert read("a.jpg,лиса\n".encode(encoding), "cp1251").rows[0].cells == ["a.jpg", "лиса"]


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("a.jpg,Dächs\n".encode("cp1252"), "utf-8", "not text in utf-8"),
        ("a.jpg,Dächs\n".encode("utf-16")[:-1], None, "not text in UTF-8, UTF-16 or"),
        (b"\xef\xbb\xbfa.jpg,D\xe4chs\n", None, "not text in UTF-8, UTF-16 or"),
        (bytes(range(256)), None, "not text in UTF-8, UTF-16 or"),
        (b"a.jpg,fox\n", "cyrilic", "'cyrilic' is no encoding"),
    ],
)
def test_what_cannot_be_decoded_is_refused(read, content, encoding, message):
    with pytest.raises(OwcdError, match=message):
        read(content, encoding)
