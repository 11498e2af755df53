import codecs
import csv
import io
import itertools
import re
import unicodedata
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from owcd.errors import OwcdError
from owcd.fileio import sheets
from owcd.fileio.tables import write_csv
from owcd.photos.labels import SheetOptions, read_photo_set
from owcd.photos.photo_index import PhotoIndex

LABELS = {"a/one.jpg": "NA", "a/twö.jpg": "007", "b/three 3.JPG": "None", "b/4.png": "Reh, weiß"}
ROWS = [list(row) for row in LABELS.items()]
TABLE = [["file", "species"], *ROWS]


def make_photos(root, paths):
    for shade, path in enumerate(paths):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), shade).save(root / path, "PNG")
    return root


def text(rows, separator=",", **dialect):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, **dialect).writerows(rows)
    return stream.getvalue()


def kinds(photos):
    return [problem.kind for problem in photos.problems]


@pytest.fixture
def root(tmp_path):
    return make_photos(tmp_path / "photos", [*LABELS, "b/spare.jpg"])


@pytest.fixture
def read(root):
    def read(content, **options):
        """Unless told otherwise, NA and None are names, so as to show that text stays as typed."""
        sheet = root.parent / "labels.txt"
        if isinstance(content, openpyxl.Workbook):
            content.save(sheet)
        else:
            sheet.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_photo_set(root, sheet, SheetOptions(**{"empty_labels": (), **options}))

    return read


def workbook(**tables):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tables.items():
        worksheet = book.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    return book


FORMS = {
    **{f"separator {each!r}": text(TABLE, each) for each in ",;\t| "},
    **{name: text(TABLE).encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "utf-16-be": text(TABLE).encode("utf-16-be"),
    "notes of several lines": text([[*row, "as in\nb/4.png, but\r\ndarker"] for row in TABLE]),
    "R": text(
        [["", *TABLE[0]], *([at, *row] for at, row in enumerate(ROWS))], quoting=csv.QUOTE_ALL
    )
    + '"5","b/spare.jpg",NA',
    "R's write.table": text(
        [[*TABLE[0], "weather"], *([at, *row, "dry"] for at, row in enumerate(ROWS))]
    ),
    "weak header": text([[*TABLE[0], "AgeClass"], *([*row, "adult"] for row in ROWS)]),
    "header with a filler": text(
        [["file", "True label", "sky"], *([*row, "blue"] for row in ROWS)]
    ),
    "two names": text([[*TABLE[0], "common_name"], *([*row, f"a {row[1]}"] for row in ROWS)]),
    "flag": text([["file", "animal", "Art"], *([path, "TRUE", name] for path, name in ROWS)]),
    "uploaded": text([[f"/data/upload/1/0a1b2c3d-{p[2:].replace(' ', '_')}", n] for p, n in ROWS]),
    "sep line": "sep=:\n" + text(TABLE, ":"),
    "old Mac": text(TABLE, lineterminator="\r"),
    "padded": text(TABLE, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title": "Survey, spring; all sites\n\n" + text(TABLE, ";"),
    "title, no header": "Survey\n" + text(ROWS),
    "title that splits": "Species survey, 2024\n" + text([["Bild", "Art"], *ROWS]),
    "pandas index": text([["", "label", "who"], *([*row, "me"] for row in ROWS)]),
    "unnamed notes": text([[*TABLE[0], ""], *([*row, "blurred"] for row in ROWS)]),
    "no header": text(ROWS),
    "empty rows": text([[], *TABLE[:2], ["", ""], ["  "], *TABLE[2:], []]),
    "other names": text([["Tierart", "Bild"], *(row[::-1] for row in ROWS)]),
    "extra columns": text(
        [["", "Bild", "Tag", "Art", "Gewicht", "Remarks"]]
        + [[at, path, "1.5.2024", label, "1,5", "ok"] for at, (path, label) in enumerate(ROWS)],
        ";",
    ),
    "repeated header": text([*TABLE[:3], TABLE[0], *TABLE[3:]]),
    "row without label": text([*TABLE, ["b/spare.jpg", " "]]),
    "backslashes": text(TABLE).replace("/", "\\"),
    "bare names": text([[path[2:], label] for path, label in ROWS]),
    "no extensions": text([TABLE[0], *([path[:-4], label] for path, label in ROWS)]),
    "other case": text([[path.upper(), label] for path, label in ROWS]),
    "decomposed": unicodedata.normalize("NFD", text(TABLE)),
    "other machine": text([[f"D:\\Field\\{path}", label] for path, label in ROWS]),
    "file address": text([[f"file:///x/{p.replace(' ', '%20')}", label] for p, label in ROWS]),
    "name and path": text([[path[2:], path, label] for path, label in ROWS]),
    "xlsx": workbook(Notes=[["Read me"]], Data=[["Survey"], [], *([None, *r] for r in TABLE)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_sheet_reads_alike(read, form):
    photos = read(FORMS[form])
    assert photos.labels == LABELS
    assert photos.problems == []


def test_workbook_cells_read_as_they_are_shown(read):
    book = workbook(Data=[TABLE[0], *zip(LABELS, [7, 3.0, True, None], strict=True)])
    book["Data"]["B2"].number_format = "000"
    book["Data"].merge_cells("B4:B5")
    book["Data"]["XFD1048576"].number_format = "0"
    assert read(book).labels == dict(zip(LABELS, ["007", "3", "TRUE", "TRUE"], strict=True))


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (
            text([["file", "class", "species"], *([p, "Mammalia", name] for p, name in ROWS)]),
            "--label-column",
            dict(label_column="Species"),
        ),
        (text([[*row, "north"] for row in ROWS]), "--label-column", dict(label_column="2")),
        (
            text([["before", "after", "label"], *(["b/spare.jpg", *row] for row in ROWS)]),
            "--path-column",
            dict(path_column="after"),
        ),
        (workbook(Old=TABLE[:2], New=TABLE), "--worksheet", dict(worksheet="new")),
        (text(TABLE).encode("cp500"), "--encoding", dict(encoding="cp500")),
    ],
    ids=["two names", "no header", "two photos", "two worksheets", "encoding"],
)
def test_an_ambiguity_is_refused_until_an_option_settles_it(read, content, message, options):
    with pytest.raises(OwcdError, match=message):
        read(content)
    assert read(content, **options).labels == LABELS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("file,label\n", "No row"),
        ("file,notes\na/one.jpg,blurred\n", "no column that looks like labels"),
        ('file,label\na/one.jpg,"fox\nb/4.png,deer\n', "row 2: a quotation mark"),
        ('file,label\na/one.jpg,"\nb/4.png,"\n', "row 2: a quotation mark"),
        ('file,label,notes\na/one.jpg,fox,"big\nb/4.png,deer,"small"\n', "row 2: a quotation"),
        ('file,label\na/one.jpg,"[{""name"": ""fox""}]"\n', "holds JSON"),
        ("file,label\na/one.jpg,['fox']\n", "holds JSON"),
        (workbook(Data=[TABLE[0], ["a/one.jpg", "=C2"]]), "'species' has formulas that were never"),
        (workbook(Data=[TABLE[0], ['=C2&".jpg"', "fox"]]), "formulas that were never computed"),
        ("file,Art,AgeClass\na/one.jpg,fox,adult\n", "'Art' .*'AgeClass'"),
        ("file,Name,size_category\na/one.jpg,fox,big\n", "'Name' .*'size_category'"),
        ("file,class,Art\na/one.jpg,adult,fox\nb/4.png,adult,owl\n", "'class' .*'Art'"),
        ("file,who,predicted_label\na/one.jpg,fox,owl\n", "'who' .*'predicted_label'"),
        ("file,animal,fox,owl\na/one.jpg,1,1,0\nb/4.png,1,0,1\n", '--label-column "fox,owl"'),
        ("a/one.jpg,狐、".encode("shift_jis") + b"\x81", "--encoding"),
        (b"SQLite format 3\0", "is a database"),
        (b"\xd0\xcf\x11\xe0 old", "xls"),
        (",file,notes\n1,a/one.jpg,\n2,b/4.png,\n", "no column that looks like labels"),
        ("b/three 3.JPG\n", "no column that looks like labels"),
        (b"PK\x03\x04 cut", "damaged"),
    ],
)
def test_a_useless_sheet_is_refused_with_its_cause(read, content, message):
    with pytest.raises(OwcdError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("><f>C2</f><v>0</v>", None),
        (' t="str"><f>C2</f><v></v>', {}),
        (' t="str"><f>C2</f><v>fox</v>', {"a/one.jpg": "fox"}),
    ],
)
def test_a_formula_counts_only_with_a_real_result(read, result, expected):
    saved, changed = io.BytesIO(), io.BytesIO()
    workbook(Data=[TABLE[0], ["a/one.jpg", "=C2"]]).save(saved)
    with zipfile.ZipFile(saved) as before, zipfile.ZipFile(changed, "w") as after:
        for name in before.namelist():
            content = re.sub("><f>C2</f>.*?(?=</c>)", result, before.read(name).decode())
            after.writestr(name, content)
    if expected is None:
        with pytest.raises(OwcdError, match="never computed"):
            read(changed.getvalue())
    else:
        assert read(changed.getvalue()).labels == expected


def test_a_column_for_each_class(read):
    content = "file,fox,owl\none.jpg,2,0\n4.png,,x\nspare.jpg,0,FALSE\ntwö.jpg,1,1\n"
    photos = read(content, label_column="fox,owl")
    assert photos.labels == {"a/one.jpg": "fox", "b/4.png": "owl"}
    assert kinds(photos) == ["conflicting_rows"]
    with pytest.raises(OwcdError, match="row 2: column 'fox' holds 'maybe'"):
        read(content.replace(",2,", ",maybe,"), label_column="fox,owl")


def test_words_for_no_value_are_no_classes_unless_the_user_says_so(read):
    content = "one.jpg,NaN\n4.png,-1.0\nspare.jpg,Unknown\ntwö.jpg,fox\nthree 3.jpg,???\n"
    photos = read(content, empty_labels=None)
    assert photos.classes == {"fox": 1}
    assert photos.problems[0].cases == ("-1.0", "???", "NaN", "Unknown")
    assert set(read(content, empty_labels=["nan", "-1"]).classes) == {"fox", "Unknown", "???"}
    assert len(read(content, empty_labels=[]).classes) == 5


@pytest.mark.parametrize(
    ("typed", "classes"),
    [("3 3.0 4.00 007", "3 3 4 007"), ("3,0 3", "3 3"), ("3.0 3.1 4.0 4", "3.0 3.1 4 4")],
)
def test_a_whole_number_is_one_class(read, typed, classes):
    photos = read(text([TABLE[0], *zip(LABELS, typed.split(), strict=False)], ";"))
    assert [photos.labels[path] for path in LABELS if path in photos.labels] == classes.split()


def test_labels_that_no_person_seems_to_have_typed_are_reported(read):
    assert kinds(read("one.jpg,=LOWER(C1)")) == ["formula_labels"]
    with pytest.raises(OwcdError, match='--label-column "prediction"'):
        read("file,prediction\none.jpg,fox")
    assert read("file,prediction\none.jpg,fox", label_column="prediction").classes == {"fox": 1}


def test_a_sheet_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_SHEET_BYTES", 10)
    with pytest.raises(OwcdError, match="limit"):
        read(text(TABLE))


def test_faulty_rows_are_named_and_left_out(read):
    photos = read(
        "file,label\ngone.jpg,fox\none.jpg,#N/A\n4.png,fox, red\n"
        "spare.jpg,fox\nspare.jpg,deer\ntwö.jpg,fox\ntwö.jpg,fox\n"
    )
    assert photos.labels == {"a/twö.jpg": "fox"}
    assert {problem.kind: problem.cases for problem in photos.problems} == {
        "missing_photo": ("row 2, gone.jpg",),
        "broken_label": ("row 3, one.jpg (#N/A)",),
        "extra_cells": ("row 4, 4.png",),
        "conflicting_rows": ("b/spare.jpg (deer and fox)",),
    }


def test_near_identical_names(read, root):
    photos = read(
        "one.jpg,fox\ntwö.jpg,Fox\n4.png,fox \nspare.jpg,foxes\nthree 3.jpg,?\n", empty_labels=None
    )
    assert photos.classes == {"fox": 3, "foxes": 1}
    assert kinds(photos) == ["missing_words", "joined_names", "similar_names"]
    assert '"Fox", "fox "' in photos.problems[1].message
    assert read_photo_set(root, root.parent / "labels.txt", keep_case=True).classes["Fox"] == 1


def test_typographic_punctuation_makes_no_second_class(read):
    photos = read("one.jpg,Reeves's muntjac\n4.png,Reeves\u2019s\u00a0muntjac\n")
    assert photos.classes == {"Reeves's muntjac": 2}


def test_copies_with_different_labels_and_unreadable_photos(read, root):
    (root / "copy.jpg").write_bytes((root / "a/one.jpg").read_bytes())
    (root / "empty.jpg").touch()
    photos = read("one.jpg,fox\ncopy.jpg,deer\nempty.jpg,owl\n4.png,deer\n")
    assert photos.classes == {"deer": 2, "fox": 1}
    assert list(photos.unreadable) == ["empty.jpg"] and "empty.jpg" not in photos.paths
    assert photos.problems[-1].cases == ("a/one.jpg (fox) = copy.jpg (deer)",)


def test_a_repeated_name_needs_its_folder(read, root):
    make_photos(root, ["a/IMG_1.JPG", "b/IMG_1.JPG"])
    photos = read("file,label\nIMG_1.JPG,fox\n")
    assert (photos.labels, kinds(photos)) == ({}, ["ambiguous_name"])
    assert read("File,RelativePath,label\nIMG_1.JPG,b,fox\n").labels == {"b/IMG_1.JPG": "fox"}


@pytest.mark.parametrize(
    ("photos", "cells", "expected"),
    [
        ("1.jpg a/1.jpg", "1.jpg a/1.jpg", ["1.jpg", "a/1.jpg"]),
        ("1.jpg a/1.jpg a/2.jpg", "1.jpg 2.jpg", ["1.jpg a/1.jpg", "a/2.jpg"]),
        ("1.jpg a/1.jpg", "C:/x/a/1.jpg /data/1.jpg", ["a/1.jpg", "1.jpg"]),
        ("1.jpg a/2.jpg", "a/1.jpg a/2.jpg", ["", "a/2.jpg"]),
        ("a/1.jpg a/2.jpg", "b/1.jpg a/2.jpg", ["", "a/2.jpg"]),
        ("a/1.jpg a/2.jpg", "/x/b/1.jpg /x/a/1.jpg", ["", "a/1.jpg"]),
        ("1.jpg", "a/1.jpg b/1.jpg", ["", ""]),
        ("a/1.jpg b/1.jpg a/2.jpg", "/c/1.jpg /c/2.jpg", ["a/1.jpg b/1.jpg", ""]),
        ("a/1.jpg", "/c/1.jpg", ["a/1.jpg"]),
        ("x.jpg X.jpg", "X.jpg x.JPG", ["X.jpg", "x.jpg X.jpg"]),
        ("x.jpg x.png", "x", ["x.jpg x.png"]),
    ],
)
def test_paths_match_without_guessing(photos, cells, expected):
    matches = PhotoIndex("/data", photos.split()).match(cells.split())
    assert [" ".join(match.photos) for match in matches] == expected


@pytest.mark.parametrize(
    ("prefix", "pool", "option"),
    [("", "Unlabeled", None), ("labelled/", "_unsorted", None), ("", "inbox", "inbox")],
)
def test_class_folders(tmp_path, prefix, pool, option):
    labels = {f"{prefix}fox/1.jpg": "fox", f"{prefix}owl/night/1.jpg": "owl"}
    root = make_photos(tmp_path, [*labels, f"{pool}/site/1.jpg", "loose.jpg"])
    assert read_photo_set(root, unlabelled=option).labels == labels


@pytest.mark.parametrize(
    ("paths", "classes", "problems"),
    [
        ("train/fox/1 val/fox/2 Val/owl/3 test/4", "fox fox owl -", []),
        ("train2017/fox/1 train2017/unlabelled/2", "fox -", []),
        ("labelled/train/fox/1 labelled/valid/owl/2", "fox owl", []),
        ("train/steam/1 bus/2", "train bus", []),
        ("train/1 val/2", "- -", []),
        ("fox/train/1 owl/train/2", "fox owl", []),
        ("2025/fox/1 2026/fox/2 2026/owl/3 2026/unsorted/4", "fox fox owl -", []),
        ("site_A/fox/1 site_B/owl/2", "fox owl", []),
        ("fox/2025/1 owl/2025/2", "fox owl", []),
        ("fox/night/1 owl/night/2", "fox owl", []),
        ("2025/1 2026/2", "2025 2026", []),
    ],
)
def test_the_folders_of_a_split_are_no_classes(tmp_path, paths, classes, problems):
    paths = [f"{path}.png" for path in paths.split()]
    photos = read_photo_set(make_photos(tmp_path, [*paths, "unlabelled/9.png"]))
    assert [photos.labels.get(path, "-") for path in paths] == classes.split()
    assert kinds(photos) == problems


def test_nested_folders_that_can_be_read_in_two_ways_are_asked_about(tmp_path):
    root = make_photos(tmp_path, ["forest/fox/1.png", "meadow/fox/2.png", "unlabelled/3.png"])
    with pytest.raises(OwcdError, match="such as 'forest'.* such as 'fox'.* --class-level"):
        read_photo_set(root)
    assert read_photo_set(root, class_level=1).classes == {"forest": 1, "meadow": 1}
    assert read_photo_set(root, class_level=2).classes == {"fox": 2}


def test_sub_folders_alone_are_no_labels(root):
    assert read_photo_set(root).labels == {}
    assert read_photo_set(root, unlabelled=".").classes == {"a": 2, "b": 3}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("=+-@'\",;|\t aé字0", min_size=1).map(str.strip), min_size=1, max_size=4))
def test_our_own_files_read_back_unchanged(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "own.csv"
    rows = [[f"={at}.jpg", label] for at, label in enumerate(labels)]
    write_csv(path, ["path", "label"], rows)
    [sheet] = sheets.read_sheets(path, {name for name, _ in rows}.__contains__)
    assert [row.cells for row in sheet.rows[1:]] == rows


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        *itertools.product([b"", codecs.BOM_UTF8], [None, "utf-8", "cp1252"]),
        *itertools.product([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], [None, "utf-16"]),
    ],
)
def test_a_sheet_without_text_is_called_empty(read, caplog, mark, encoding):
    with pytest.raises(OwcdError, match="is empty"):
        read(mark, encoding=encoding)
    assert not caplog.records
