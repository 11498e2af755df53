import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from owcd.errors import OwcdError
from owcd.photos import box_formats
from owcd.photos.boxes import BoxOptions, find_boxes
from owcd.photos.images import content_hash, read_image
from owcd.photos.labels import read_photo_set
from owcd.photos.regions import Box, join_box, split_box

BOX = "a.png#box=0.1000 0.2500 0.2000 0.5000"
FORMS = {
    "megadetector": {
        "images": [
            {
                "file": "a.png",
                "detections": [{"category": "1", "conf": 0.9, "bbox": [0.1, 0.25, 0.2, 0.5]}],
            }
        ]
    },
    "corners": [
        {
            "file": "C:\\cards\\a.png",
            "detections": [{"category": "animal", "confidence": 0.9, "bbox": [10, 10, 30, 30]}],
        }
    ],
    "struck out": {
        "images": [
            {
                "file": "a.png",
                "detections": [
                    {"category": "1", "conf": conf, "bbox": [left, 0.25, 0.2, 0.5]}
                    for conf, left in [(-0.95, 0.6), (0.9, 0.1)]
                ],
            }
        ]
    },
    "speciesnet": {
        "predictions": [
            {
                "filepath": "/cards/a.png",
                "failures": ["GEOLOCATION"],
                "detections": [{"category": "1", "conf": 0.9, "bbox": [0.1, 0.25, 0.2, 0.5]}],
            }
        ]
    },
    "pytorch-wildlife": {
        "annotations": [
            {"img_id": "a.png", "bbox": [[10, 10, 30, 30]], "category": [0], "confidence": [0.9]}
        ]
    },
    "relative": {
        "images": [{"id": 7, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "fox"}],
        "annotations": [{"image_id": 7, "category_id": 1, "bbox_relative": [0.1, 0.25, 0.2, 0.5]}],
    },
    "turned": {
        "images": [{"id": 7, "file_name": "a.png", "width": 200, "height": 80}],
        "categories": [{"id": 1, "name": "fox"}],
        "annotations": [
            {
                "image_id": 7,
                "category_id": 1,
                "bbox": [40 - 200**0.5, 40 - 200**0.5, 800**0.5, 800**0.5],
                "attributes": {"rotation": 45},
            }
        ],
    },
    "coco": {
        "images": [{"id": 7, "file_name": "a.png", "width": 200, "height": 80}],  # shrunk since
        "categories": [{"id": 1, "name": "fox"}],
        "annotations": [{"image_id": 7, "category_id": 1, "bbox": [20, 20, 40, 40]}],
    },
}


def found(folder, content, photos=("a.png",), **options):
    for name in photos:
        if not (folder / name).exists():
            Image.new("RGB", (100, 40), (len(name), ord(name[0]), 0)).save(folder / name)
    (folder / "boxes.json").write_text(json.dumps(content))
    return find_boxes(BoxOptions(folder / "boxes.json", **options), folder, photos)


def detection(category="1", conf=0.9, left=0.1):
    return {"category": category, "conf": conf, "bbox": [left, 0.25, 0.2, 0.5]}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_box(form, tmp_path):
    boxes = found(tmp_path, FORMS[form])
    assert (boxes.subjects, boxes.aside, boxes.problems) == ([BOX], {}, [])


def test_people_vehicles_empty_and_omitted_photos_stay_apart(tmp_path):
    images = [
        {
            "file": "a.png",
            "detections": [detection(), detection("2", left=0.4), detection("3", left=0.7)],
        },
        {"file": "b.png", "detections": [detection(conf=0.19)]},
        {"file": "c.png", "failure": "cannot open"},
        {"file": "gone.png", "detections": []},
    ]
    photos = ["a.png", "b.png", "c.png", "d.png"]
    boxes = found(tmp_path, {"images": images}, photos)
    assert boxes.subjects == [BOX]
    kinds = [each.kind for each in boxes.aside.values()]
    assert kinds == ["person", "vehicle", "empty", "unlisted", "unlisted"]
    cases = {problem.kind: problem.cases for problem in boxes.problems}
    assert cases["stray_boxes"] == ("gone.png",) and "d.png" in cases["unlisted_photo"][1]
    assert len(found(tmp_path, {"images": images}, photos, confidence=0.19).subjects) == 2


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("orientation", ["stored", "upright"])
def test_a_box_follows_every_exif_rotation(turn, orientation, tmp_path):
    pixels, exif = np.zeros((40, 100, 3), np.uint8), Image.Exif()
    pixels[4:20, 60:76], exif[0x0112] = 255, turn
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    seen = Image.open(tmp_path / "a.png")
    corners = (ImageOps.exif_transpose(seen) if orientation == "upright" else seen).getbbox()
    content = [
        {"file": "a.png", "detections": [{"category": "animal", "confidence": 1, "bbox": corners}]}
    ]
    # A box that lies outside the photo in the other orientation shows by itself which is meant.
    is_evident = turn >= 5 and max(corners) > 40
    [path] = found(tmp_path, content, orientation=None if is_evident else orientation).subjects
    crop = np.asarray(read_image(tmp_path / path))
    assert crop.shape[0] == crop.shape[1] and (crop[..., 0] == 255).sum() == 16 * 16


def test_a_photos_label_goes_to_its_only_box_and_not_to_one_of_several(tmp_path):
    images = [
        {"file": "a.png", "detections": [detection()]},
        {"file": "b.png", "detections": [detection(), detection(left=0.6)]},
        {"file": "c.png", "detections": []},
    ]
    found(tmp_path, {"images": images}, ["a.png", "b.png", "c.png"])
    (tmp_path / "labels.csv").write_text("file,species\na.png,fox\nb.png,deer\nc.png,owl\n")
    photos = read_photo_set(
        tmp_path, tmp_path / "labels.csv", boxes=BoxOptions(tmp_path / "boxes.json")
    )
    assert photos.labels == {BOX: "fox"} and len(photos.paths) == 3
    assert {problem.kind: problem.cases for problem in photos.problems} == {
        "several_boxes": ("b.png (deer)",),
        "label_without_box": ("c.png (owl)",),
    }
    assert len({content_hash(tmp_path / path) for path in ["b.png", *photos.paths]}) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"detections": []}, "no list of images"),
        ({"images": [{"detections": []}]}, "lacks 'file'"),
        ({"images": [{"file": "z.png", "detections": []}]}, "names none of the readable photos"),
        ({"images": [{"file": "a.png", "detections": [detection(left=30)]}]}, "from 0 to 1"),
        ({"images": [{"file": "a.png", "detections": [detection(conf=90)]}]}, "the confidence 90"),
        (
            {"images": [{"file": "a.png", "detections": [detection(left=float("nan"))]}]},
            "four numbers",
        ),
        ({**FORMS["coco"], "categories": []}, "category_id 1, which is not listed"),
    ],
)
def test_a_wrong_file_is_named(content, message, tmp_path):
    with pytest.raises(OwcdError, match=message):
        found(tmp_path, content)


KEYS = st.sampled_from(
    ["images", "file", "detections", "bbox", "conf", "category", "annotations", "categories", "id"]
)
ANY_JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner),
)


@given(ANY_JSON)
def test_any_json_is_read_or_refused_in_words(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("json") / "boxes.json"
    path.write_text(json.dumps(content))
    try:
        assert box_formats.read_box_file(path).orientation in ("upright", "stored")
    except OwcdError as error:
        assert str(path) in str(error)


@given(
    st.text(min_size=1),
    st.tuples(*[st.integers(0, 5000)] * 4),
    st.tuples(*[st.integers(1, 900)] * 2),
)
def test_a_box_survives_its_path_and_its_surroundings_lie_in_the_photo(name, numbers, size):
    box = Box(*(number / 10_000 for number in numbers))
    assert split_box(join_box(name, box)) == (name, box)
    left, top, right, bottom = box.surroundings(size)
    assert 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]
