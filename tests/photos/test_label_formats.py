"""The exports of the field's programs, each built here from its specification."""

import csv
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from owcd.errors import OwcdError
from owcd.fileio import json_files, sheets
from owcd.photos.boxes import BoxOptions
from owcd.photos.labels import SheetOptions, read_photo_set
from owcd.photos.written_times import read_times
from tests.photos.test_labels import kinds, make_photos

FILES = ["north/a 1.jpg", "north/b.jpg", "south/c.jpg", "south/d.jpg"]
TIMES = [f"2026-05-0{day} 03:04:05" for day in range(1, 5)]
# For each photo, its label and whether a person gave it.
TRUTH = [("fox", True), ("roe deer", True), ("hare", False), ("", False)]


def table(path, rows, separator=","):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(rows)
    return path


def as_json(path, content):
    path.write_text(json.dumps(content))
    return path


def coco(folder, truth, files=FILES):
    names = sorted({name for name, _ in truth} - {""})
    images = [
        dict(id=f"i{at}", file_name=file, seq_id=f"s{at // 2}", location=file[:5], datetime=time)
        for at, (file, time) in enumerate(zip(files, TIMES, strict=True))
    ]
    notes = [
        dict(image_id=f"i{at}", category_id=names.index(name), **({} if person else {"score": 1}))
        for at, (name, person) in enumerate(truth)
        if name
    ]
    categories = [dict(id=at, name=name) for at, name in enumerate(names)]
    return as_json(folder / "a.json", dict(images=images, annotations=notes, categories=categories))


def camtrap_dp(folder, truth, files=FILES, more=()):
    table(
        folder / "deployments.csv",
        [["deploymentID", "locationName"], ["d0", "north"], ["d1", "south"]],
    )
    media = [
        [
            f"m{at}",
            f"d{at // 2 % 2}",
            time.replace(" ", "T") + "+02:00",
            f"https://x.example/{at}",
            file.split("/")[-1],
        ]
        for at, (file, time) in enumerate(zip(files, TIMES, strict=True))
    ]
    table(
        folder / "media.csv",
        [["mediaID", "deploymentID", "timestamp", "filePath", "fileName"], *media],
    )
    header = "observationID deploymentID mediaID eventID eventStart eventEnd observationLevel"
    header += " observationType scientificName classificationMethod"
    rows = [
        [f"o{at}", f"d{at // 2}", f"m{at}", f"e{at // 2}", "", "", "media"]
        + (
            ["animal", name, "human" if person else "machine"]
            if name
            else ["unclassified", "NA", ""]
        )
        for at, (name, person) in enumerate(truth)
    ]
    table(folder / "observations.csv", [header.split(), *rows, *more])
    resources = [
        dict(name=name, path=f"{name}.csv") for name in ("deployments", "media", "observations")
    ]
    return as_json(folder / "datapackage.json", {"resources": resources})


def ecotaxa(folder, truth, files=FILES):
    header = "img_file_name object_id sample_id object_date object_time object_depth_min"
    header += " object_annotation_category object_annotation_category_id object_annotation_status"
    rows = [
        [file, f"o{at}", file[:5], TIMES[at][:10].replace("-", ""), "30405", "-2.5", name, "7"]
        + ["validated" if person else ["predicted", "dubious"][at % 2]]
        for at, (file, (name, person)) in enumerate(zip(files, truth, strict=True))
    ]
    types = ["[t]"] * 5 + ["[f]"] + ["[t]"] * 3
    return table(folder / "ecotaxa_a.tsv", [header.split(), types, *rows], "\t")


def timelapse(folder, truth):
    header = ["RootFolder", "File", "RelativePath", "DateTime", "DeleteFlag", "animal", "Art"]
    rows = [
        ["Survey", *file.split("/")[::-1], f" {time}", "false", "true", name if person else ""]
        for file, time, (name, person) in zip(FILES, TIMES, truth, strict=True)
    ]
    return table(folder / "TimelapseData.csv", [header, *rows])


def uploaded(file):
    return "/data/upload/2/9f3a61c0-" + file.split("/")[1].replace(" ", "_")


def label_studio(folder, truth):
    tasks = []
    for file, (name, person) in zip(FILES, truth, strict=True):
        answer = {"result": [{"from_name": "kind", "value": {"choices": [name]}}] if name else []}
        skipped = {
            "result": [{"from_name": "kind", "value": {"choices": ["no"]}}],
            "was_cancelled": True,
        }
        tasks.append(
            {
                "data": {"image": uploaded(file), "species": "a guess"},
                "annotations": [skipped, answer] if person else [],
                "predictions": [answer] if name else [],
            }
        )
    tasks[0]["annotations"].append({"result": []})
    return as_json(folder / "project.json", tasks)


def label_studio_min(folder, truth):
    rows = [
        dict(image=f"/data/local-files/?d=x/{file.replace(' ', '%20')}", annotation_id=at, id=at)
        | {"taxa": [{"taxonomy": [["animal", name]]}] if name and person else None}
        for at, (file, (name, person)) in enumerate(zip(FILES, truth, strict=True))
    ]
    return as_json(folder / "project.json", rows)


def label_studio_csv(folder, truth):
    region = dict(x=10, y=10, width=50, height=50)
    rows = [
        [
            at,
            1,
            uploaded(file),
            json.dumps([{**region, "rectanglelabels": [name] * person}] * 2),
            2.5,
        ]
        for at, (file, (name, person)) in enumerate(zip(FILES, truth, strict=True))
    ]
    return table(
        folder / "project.csv",
        [["annotation_id", "annotator", "image", "label", "lead_time"], *rows],
    )


WRITERS = [coco, camtrap_dp, ecotaxa, timelapse, label_studio, label_studio_min, label_studio_csv]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return make_photos(tmp_path_factory.mktemp("photos"), FILES)


@pytest.mark.parametrize("write", WRITERS)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "fox", 'a, "b"', "=1+1", "é字", "007"]), st.booleans()),
        min_size=3,
        max_size=3,
    )
)
def test_exactly_what_a_person_gave_is_a_label(root, tmp_path_factory, write, further):
    truth = [("owl", True), *further]
    photos = read_photo_set(root, write(tmp_path_factory.getbasetemp(), truth))
    pairs = zip(FILES, truth, strict=True)
    assert photos.labels == {file: name for file, (name, person) in pairs if name and person}


@pytest.mark.parametrize("write", [coco, camtrap_dp, ecotaxa])
def test_sites_times_and_sequences_are_taken_and_predictions_reported(root, tmp_path, write):
    photos = read_photo_set(root, write(tmp_path, TRUTH))
    [origins] = photos.origins.values()
    assert origins.sites == {file: file[:5] for file in FILES}
    assert origins.times == dict(zip(FILES, TIMES, strict=True))
    assert len(set(origins.sequences.values())) == (4 if write is ecotaxa else 2)
    assert [(each.kind, len(each.cases)) for each in photos.problems] == [("unvalidated_labels", 1)]


def test_timelapse_gives_times_and_refuses_to_take_a_counter_for_names(root, tmp_path):
    sheet = timelapse(tmp_path, TRUTH)
    assert read_photo_set(root, sheet).origins[sheet].times == dict(zip(FILES, TIMES, strict=True))
    sheet.write_text("RootFolder,File,RelativePath,DateTime,Deer\nx,b.jpg,north,1/2/2026 3:04,2\n")
    with pytest.raises(OwcdError, match='--label-column "Deer,"'):
        read_photo_set(root, sheet)
    photos = read_photo_set(root, sheet, SheetOptions(label_column="Deer,"))
    assert (photos.labels, kinds(photos)) == ({"north/b.jpg": "Deer"}, ["unread_times"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "2026-05-01 03:04:00") for text in ("2026:05:01 03:04:00", "01-May-2026 3:04")),
        ("2026-05-01T03:04:00-08:00", "2026-05-01 03:04:00"),
        *((text, "") for text in ("01/05/2026 03:04", "2026-05-01", "2026-13-01 03:04", "")),
    ],
)
def test_only_a_time_that_can_mean_one_thing_is_read(text, expected):
    assert read_times([text]) == [expected]


@pytest.mark.parametrize("given_as", ["datapackage.json", "observations.csv", "."])
def test_an_events_label_holds_for_its_photos_unless_one_has_its_own(root, tmp_path, given_as):
    # The first two photos lie within the event, though its times are in another zone.
    span = ["2026-05-01T01:04:05Z", "2026-05-02T01:04:05Z"]
    events = [
        ["x", "d0", "", "e7", *span, "event", "animal", "Meles meles", "human"],
        ["y", "d1", "m2", "", "", "", "media", "blank", "", "human"],
    ]
    camtrap_dp(tmp_path, [("fox", True), ("owl", False), ("", False), ("", False)], more=events)
    labels = read_photo_set(root, tmp_path / given_as).labels
    assert labels == dict(zip(FILES, ["fox", "Meles meles", "blank"], strict=False))


@pytest.mark.parametrize("place", ["../media.csv", "/media.csv", "https://x.example/media.csv"])
def test_a_package_names_no_table_outside_its_folder(root, tmp_path, place):
    package = as_json(tmp_path / "p.json", {"resources": [{"name": "media", "path": place}]})
    with pytest.raises(OwcdError, match="into the package's folder"):
        read_photo_set(root, package)


def test_a_drawn_box_labels_the_detected_box_that_it_covers(root, tmp_path):
    notes = [
        dict(image_id=1, category_id=at, bbox=box)
        for at, box in enumerate([[0, 0, 45, 100], [55, 0, 45, 100]])
    ]
    content = {
        "images": [dict(id=1, file_name="b.jpg", width=100, height=100)],
        "categories": [dict(id=0, name="fox"), dict(id=1, name="owl")],
        "annotations": notes,
    }
    labels = as_json(tmp_path / "coco.json", content)
    found = [dict(category="1", conf=0.9, bbox=[left, 0, 0.5, 1]) for left in (0.5, 0)]
    boxes = as_json(tmp_path / "md.json", {"images": [dict(file="b.jpg", detections=found)]})
    assert read_photo_set(root, labels, boxes=BoxOptions(boxes)).labels == {
        "north/b.jpg#box=0.0000 0.0000 0.5000 1.0000": "fox",
        "north/b.jpg#box=0.5000 0.0000 0.5000 1.0000": "owl",
    }
    assert kinds(read_photo_set(root, labels)) == ["conflicting_rows"]
    with pytest.raises(OwcdError, match="with --boxes, not with --labels"):
        read_photo_set(root, boxes)


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_over_the_limit_is_refused(root, tmp_path, write, monkeypatch):
    monkeypatch.setattr(json_files, "MAX_JSON_BYTES", 20)
    monkeypatch.setattr(sheets, "MAX_SHEET_BYTES", 20)
    with pytest.raises(OwcdError, match="over the limit"):
        read_photo_set(root, write(tmp_path, TRUTH))


@pytest.mark.parametrize(
    ("depth", "message"), [(32, "in no form"), (33, "32 levels"), (10**5, "32 l")]
)
def test_the_limit_of_nesting(root, tmp_path, depth, message):
    (tmp_path / "a.json").write_text("[" * depth + "]" * depth)
    with pytest.raises(OwcdError, match=message):
        read_photo_set(root, tmp_path / "a.json")


def places_in(content):
    keys = content if isinstance(content, dict) else range(len(content))
    for key in keys:
        yield content, key
        if isinstance(content[key], dict | list):
            yield from places_in(content[key])


@pytest.mark.parametrize("write", [coco, camtrap_dp, label_studio, label_studio_min])
@settings(max_examples=100)
@given(st.data(), st.sampled_from([None, 3, -1.5, "x", [], [1], {}, {"a": 1}, True]))
def test_any_wrong_value_gives_labels_or_a_message(root, tmp_path_factory, write, data, junk):
    path = write(tmp_path_factory.getbasetemp(), TRUTH)
    content = json.loads(path.read_text())
    places = list(places_in(content))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = junk
    try:
        assert "hare" not in read_photo_set(root, as_json(path, content)).classes or key == "score"
    except OwcdError as error:
        assert path.parent.name in str(error)


def test_checking_a_coco_file_loads_no_torch(root, tmp_path):
    program = "import sys; from owcd.cli.main import main; main(sys.argv[1:]); "
    program += "sys.exit('torch' in sys.modules)"
    words = [sys.executable, "-c", program, "check", root, "--labels", coco(tmp_path, TRUTH)]
    assert "2 labelled" in subprocess.run(words, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("write", "name"), [(camtrap_dp, "observations.csv"), (ecotaxa, "ecotaxa_a.tsv")]
)
def test_a_header_that_was_tidied_by_hand_reads_alike(root, tmp_path, write, name):
    path = write(tmp_path, TRUTH)
    header, rest = (tmp_path / name).read_text().split("\n", 1)
    (tmp_path / name).write_text(header.upper().replace("_", " ") + "\n" + rest)
    assert read_photo_set(root, path).labels == {FILES[0]: "fox", FILES[1]: "roe deer"}
