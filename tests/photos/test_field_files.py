"""Files as the field's programs really write them. A person's labels count, and no one else's."""

import pytest
from PIL import Image

from owcd.cli.main import main
from owcd.errors import OwcdError
from owcd.photos.boxes import BoxOptions
from owcd.photos.labels import SheetOptions, read_photo_set
from owcd.photos.scan import find_images
from tests.photos.test_label_formats import as_json
from tests.photos.test_labels import kinds, make_photos

FILES = ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return make_photos(tmp_path_factory.mktemp("photos"), FILES)


@pytest.fixture
def read(root, tmp_path):
    def read(text, root=root, boxes=None, **options):
        (tmp_path / "sheet.csv").write_text(text.replace(" // ", "\n"), encoding="utf-8")
        boxes = boxes and BoxOptions(as_json(tmp_path / "boxes.json", boxes))
        return read_photo_set(root, tmp_path / "sheet.csv", SheetOptions(**options), boxes=boxes)

    return read


def sightings(photos):
    [origins] = photos.origins.values()
    return origins.sightings


@pytest.mark.parametrize(
    ("format", "text"),
    [
        (
            "Wildlife Insights",
            "deployment_id,filename,location,identified_by,wi_taxon_id,class,common_name // "
            "d,a.jpg,gs://x/1.jpg,A Person,7,Mammalia,fox // "
            "d,b.jpg,gs://x/2.jpg,Computer vision,8,Mammalia,owl",
        ),
        (
            "AddaxAI",
            "relative_path,label,confidence,human_verified // a.jpg,fox,0.31,True // "
            "b.jpg,owl,1.0,False",
        ),
        (
            "owcd's predictions",
            "path,label,kind,confidence,unsure // a.jpg,fox,given,1,false // b.jpg,owl,known,0.9,",
        ),
        ("", "image_path,xmin,ymin,label,score // a.jpg,1,1,fox, // b.jpg,1,1,owl,0.5"),
        ("", "file;species;confidence // a.jpg;fox;1 // b.jpg;owl;0,9731"),
        ("", "file,species,score,verified // a.jpg,fox,0.412,yes // b.jpg,owl,0.993,"),
        ("", "file,species,classified_by // a.jpg,fox,me // b.jpg,owl,SpeciesNet v4"),
    ],
)
def test_a_models_rows_are_set_aside(read, format, text):
    photos = read(text)
    assert photos.labels == {"a.jpg": "fox"}
    assert [*photos.readings.values()] == [(format, 2, {"unvalidated_labels": 1})]
    assert not any("gs:" in each.site for each in photos.occasions.by_file.values())


def test_a_person_may_note_how_sure_he_is(read):
    assert len(read("file,species,confidence // a.jpg,fox,0.5 // b.jpg,owl,0.75").labels) == 2


def test_check_names_the_format_and_what_it_set_aside(root, tmp_path, capsys):
    rows = "relative_path,label,human_verified\na.jpg,fox,1\nb.jpg,owl,0\nz.jpg,owl,1\n"
    (tmp_path / "a.csv").write_text(rows)
    assert main(["check", str(root), "--labels", str(tmp_path / "a.csv")]) == 0
    said = "a.csv is read as AddaxAI, with 3 rows. Set aside: 1 that no person has validated, 1 wi"
    assert said in capsys.readouterr().out
    (tmp_path / "a.csv").write_text(rows.replace(",1", ",0"))
    assert main(["check", str(root), "--labels", str(tmp_path / "a.csv")]) == 1
    assert "are a model's predictions" in capsys.readouterr().err


def test_addax_verifies_each_detection(root, tmp_path):
    found = dict(category="1", conf=0.9, bbox=[0, 0, 1, 1], classifications=[["3", 0.6]])
    content = {
        "classification_categories": {"3": "fox"},
        "images": [
            dict(file=file, detections=[found | {"verified": file == "b.jpg"}]) for file in FILES
        ],
    }
    assert read_photo_set(root, as_json(tmp_path / "a.json", content)).labels == {"b.jpg": "fox"}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "file,Genus,Species // a.jpg,Turdus,major // b.jpg,Parus,major // c.jpg,Sitta,",
            ["Turdus major", "Parus major", "Sitta"],
        ),
        ("file,class,genus,specificEpithet // a.jpg,Aves,Parus,major", ["Parus major"]),
        ("file,genus,species // a.jpg,Parus,Parus major", ["Parus major"]),
        (
            "file,genus,species // a.jpg,Parus,Great Tit // b.jpg,Pica,Magpie",
            ["Great Tit", "Magpie"],
        ),
        ("file,taxon_id,scientific_name // a.jpg,203153,Parus major", ["Parus major"]),
        ("id,quality_grade,taxon_id,scientific_name // a,research,5,Pica pica", ["Pica pica"]),
    ],
)
def test_the_class_is_the_whole_name(read, text, names):
    assert [*read(text).labels.values()] == names


@pytest.mark.parametrize("between", [", ", ";", " + ", " and ", "/", "|"])
def test_a_cell_that_lists_two_classes_counts_for_both(read, between):
    lists = f'c.jpg,"Fox{between}owl" // d.jpg,"fox{between}cub"'
    photos = read(f"file,label // a.jpg,fox // b.jpg,owl // {lists}")
    assert sorted(photos.classes) == ["fox", f"fox{between}cub", "owl"]
    assert sightings(photos)["c.jpg"] == {"fox": 0, "owl": 0}


def test_two_rows_are_two_animals_unless_two_people_disagree(read):
    photos = read(
        "file,label,count,observer // a.jpg,fox,2,me // a.jpg,owl,1,me // b.jpg,fox,1,me // "
        "b.jpg,owl,1,you // c.jpg,fox,3,me // c.jpg,fox,2,you // d.jpg,fox,,me // d.jpg,empty,,me"
    )
    assert sightings(photos) == {
        "a.jpg": {"fox": 2, "owl": 1},
        "b.jpg": {},
        "c.jpg": {"fox": 3},
        "d.jpg": {},
    }
    assert photos.labels == {"c.jpg": "fox"}


def test_a_count_is_read_or_reported(read):
    photos = read(
        "file;label;count // a.jpg;fox;2,0 // b.jpg;fox;1E+1 // c.jpg;fox;5+ // d.jpg;fox;NA"
    )
    assert [each["fox"] for each in sightings(photos).values()] == [2, 10, 0, 0]
    assert [each.cases for each in photos.problems] == [("row 4, c.jpg (5+)",)]


def test_a_specimens_number_holds_for_all_of_its_photos(read, tmp_path):
    names = ["K-17.jpg", "K-17_2.jpg", "K-17b.jpg", "K-170.jpg", "K-18-dorsal.jpg", "K-18-1.jpg"]
    text = "specimen,species // K-17,oak // K-18,ash // K-18-1,elm"
    labels = read(text, make_photos(tmp_path / "sheets", names)).labels
    assert [labels.get(name) for name in names] == ["oak", "oak", "oak", None, "ash", "elm"]


def packet(tag, *keywords):
    entries = "".join(f"<rdf:li>{each}</rdf:li>" for each in keywords)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:rdf="urn:rdf" xmlns:k="urn:k"><rdf:RDF>'
        f"<k:{tag}><rdf:Bag>{entries}</rdf:Bag></k:{tag}></rdf:RDF></x:xmpmeta>"
    ).encode()


def test_keywords_under_a_heading_are_labels(tmp_path):
    inside = packet("hierarchicalSubject", "Species|Birds", "Species|Birds|owl", "Place|pond")
    for shade, file in enumerate(FILES):
        Image.new("L", (4, 4), 50 * shade).save(tmp_path / file, xmp=inside if shade < 2 else b"")
    (tmp_path / "b.jpg.xmp").write_bytes(packet("TagsList", "Species/fox"))
    (tmp_path / "c.xmp").write_bytes(packet("TagsList", "Labelled by a model/fox"))
    (tmp_path / "d.xmp").write_bytes(b"<TagsList")
    photos = read_photo_set(tmp_path, tmp_path)
    assert (photos.labels, kinds(photos)) == (
        {"a.jpg": "owl", "b.jpg": "fox"},
        ["damaged_keywords"],
    )
    places = read_photo_set(tmp_path, tmp_path, SheetOptions(label_column="place"))
    assert places.labels == {"a.jpg": "pond"}
    with pytest.raises(OwcdError, match="there are .*'Species'"):
        read_photo_set(tmp_path, tmp_path, SheetOptions(label_column="Art"))


def test_bins_snapshots_and_raw_twins_are_no_photos(read, tmp_path):
    kept = ["#2 wall/a.jpg", "@home/b.jpg", "c.JPG", "lone.nef"]
    others = ["#Recycle/x.jpg", "@Recycle/x.jpg", "n/~snapshot/x.jpg", "@GMT-2026/x.jpg", "c.CR2"]
    root = make_photos(tmp_path / "drive", [*kept, *others])
    assert find_images(root) == kept
    assert read("file,label // c.CR2,fox", root).labels == {"c.JPG": "fox"}


def detected(**photos):
    def box(category, left):
        return dict(category=str(category), conf=0.9 - left, bbox=[left, 0, 0.3, 0.5])

    images = [
        dict(file=f"{at}.jpg", detections=[box(*each) for each in own])
        for at, own in photos.items()
    ]
    return {"images": images}


def test_a_persons_label_outranks_the_detector(read):
    boxes = detected(a=[(2, 0)], b=[(1, 0), (1, 0.01)], c=[(2, 0), (1, 0.5)], d=[(2, 0)])
    photos = read("file,label // a.jpg,bear // b.jpg,fox // c.jpg,dog // d.jpg,human", boxes=boxes)
    assert {path[:16]: name for path, name in photos.labels.items()} == {
        "a.jpg#box=0.0000": "bear",
        "b.jpg#box=0.0000": "fox",
        "c.jpg#box=0.5000": "dog",
    }
    assert len(photos.paths) == 3 and [path[0] for path in photos.boxes.aside] == ["c", "d"]


def test_a_label_that_no_one_box_can_take_still_counts(read):
    photos = read(
        "file,label // a.jpg,fox // b.jpg,owl", boxes=detected(a=[(1, 0), (1, 0.2)], b=[])
    )
    assert not photos.labels and sightings(photos) == {"a.jpg": {"fox": 0}, "b.jpg": {"owl": 0}}
