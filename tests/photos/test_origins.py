import numpy as np
import pytest
from PIL import ExifTags, Image

from owcd.errors import OwcdError
from owcd.photos.images import inspect_image
from owcd.photos.labels import SheetOptions, read_photo_set


@pytest.fixture
def read(tmp_path):
    def read(header, values, **options):
        lines = [header]
        for number, cells in enumerate(values):
            path = tmp_path / "photos" / f"{'ab'[2 * number >= len(values)]}/{number:02}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (4, 4), (number, 0, 0)).save(path)
            lines.append(f"{path.name},{cells}")
        (tmp_path / "sheet.csv").write_text("\n".join(lines))
        photos = read_photo_set(
            tmp_path / "photos", tmp_path / "sheet.csv", SheetOptions(**options)
        )
        [origins] = photos.origins.values()
        sequences = [origins.sequences.get(path) for path in photos.paths]
        return photos, [each and sequences.index(each) for each in sequences]

    return read


@pytest.mark.parametrize("name", ["seq_id", "Sequence", "sequenceID", "burst", "Event"])
def test_a_sequence_column_is_found_and_is_no_rival_for_the_labels(read, name):
    photos, sequences = read(f"file,{name},Art", ["x,fox", "x,", "NA,", "y,owl", ",", "x,"])
    assert sequences == [0, 0, None, 3, None, 0] and photos.classes == {"fox": 1, "owl": 1}
    assert f"sequences in column '{name}'" in photos.source


@pytest.mark.parametrize(
    "values", [["1", "1.0", "2", "1", "1", "2"], ["1:1|2", "1:2|2", "2:1|1"] * 2]
)
def test_sequence_numbers_start_again_in_each_folder(read, values):
    assert read("file,episode,label", [f"{each},fox" for each in values])[1] == [0, 0, 2, 3, 3, 5]


@pytest.mark.parametrize("place", ["{}", "{} of 3", "{}/3"])
def test_a_place_in_the_sequence_is_not_taken_for_its_name(read, place):
    photos, sequences = read(
        "file,sequence,label", [place.format(at % 3 + 1) + ",fox" for at in range(24)]
    )
    assert sequences == [None] * 24 and [each.kind for each in photos.problems] == [
        "sequence_column"
    ]


def test_columns_can_be_named_and_a_sheet_may_give_sequences_alone(read):
    values = ["x,north,fox", "x,north,", "y,south,", "y,south,owl"]
    photos, sequences = read(
        "file,visit,plot,label", values, sequence_column="visit", site_column="3"
    )
    assert sequences == [0, 0, 2, 2]
    assert list(next(iter(photos.origins.values())).sites.values()) == ["north"] * 2 + ["south"] * 2
    photos, sequences = read("file,sequence", list("xxyy"))
    assert sequences == [0, 0, 2, 2] and not photos.labels
    assert read("file,event", ["fire", "fire", "flood", "flood"])[0].classes == {
        "fire": 2,
        "flood": 2,
    }
    with pytest.raises(OwcdError, match="--sequence-column: .* no column 'vist'"):
        read("file,visit,plot,label", values, sequence_column="vist")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1970:01:02 00:00:07", 86407), ("0000:00:00 00:00:00", None), (None, None)],
)
def test_the_capture_time(tmp_path, suffix, text, seconds):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2020:01:01 00:00:00"
    if text:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = text
    Image.fromarray(np.zeros((4, 4, 3), np.uint8)).save(tmp_path / f"a.{suffix}", exif=exif)
    assert inspect_image(tmp_path / f"a.{suffix}").time == seconds
    assert inspect_image(tmp_path / "missing.jpg").time is None
