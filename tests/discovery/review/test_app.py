"""The review server's routes, through Flask's test client."""

import errno
import io
import os
import shutil

import pytest
from PIL import Image

from owcd.review.app import create_app
from owcd.review.tokens import Access

ACCESS = Access("secret", port=1, run="run")


class Tab:
    def __init__(self, review, name="one"):
        self.client, self.name = create_app(review.session, ACCESS).test_client(), name
        self.since = review.project.revision
        self.audit = lambda: review.project.screens().audit_entry

    def get(self, path, **query):
        return self.client.get(path, query_string={"token": ACCESS.token, **query})

    def post(self, route, **body):
        body = {"tab": self.name, "since": self.since, "audit": self.audit(), **body}
        return self.client.post(f"/api/{route}?token={ACCESS.token}", json=body)

    def label(self, paths, name, basis="chosen"):
        return self.post("label", paths=paths, name=name, basis=basis)


def id_of(review, path):
    return review.project.table.catalogue.key_of(path)[1]


@pytest.fixture
def tab(review):
    return Tab(review)


def test_every_route_needs_the_token_and_our_own_host_and_origin(tab, review):
    photo = f"/photos/{id_of(review, 'fox_1.png')}/small"
    edit = dict(tab="one", since=0, paths=["hare_1.png"], name="hare", basis="chosen")
    right = f"?token={ACCESS.token}"
    for path in ("/", "/api/pulse", "/api/overview", photo, "/files/counts.csv", "/api/label"):
        options = dict(method="POST", json=edit) if path == "/api/label" else {}
        for query, headers, status in (
            ("", {}, 403),
            ("?token=sécret", {}, 403),
            (f"?token={ACCESS._replace(run='earlier').token}", {}, 403),
            (right, {"Host": "example.org"}, 400),
            (right, {"Origin": "http://example.org"}, 403),
            (right, {"Origin": "http://localhost:1"}, 403),
            (right, {"Origin": "null"}, 403),
        ):
            assert tab.client.open(path + query, headers=headers, **options).status_code == status
        assert len(review.given()) == 24
        own = {"Origin": "http://localhost"}
        assert tab.client.open(path + right, headers=own, **options).status_code == 200
    assert "default-src 'none'" in tab.get("/").headers["Content-Security-Policy"]


def test_only_the_projects_own_photos_and_files_are_served(tab, review, survey):
    for path in ("/photos/fox_1.png/small", "/photos/../labels.csv/small", "/files/edits.jsonl"):
        assert tab.get(path).status_code == 404
    shutil.copy(survey.photos / "owl_1.png", survey.photos / "fox_2.png")
    replaced = tab.get(f"/photos/{id_of(review, 'fox_2.png')}/large")
    assert replaced.status_code == 404 and "replaced" in replaced.text


def test_heic_and_deep_tiff_are_sent_as_upright_jpeg(survey, start_review):
    upright = Image.linear_gradient("L").resize((60, 90))
    upright.convert("RGB").save(survey.photos / "phone.heic")
    upright.convert("I").point(lambda value: value * 256).convert("I;16").save(
        survey.photos / "scope.tif"
    )
    survey.discover()
    review = start_review()
    for name in ("phone.heic", "scope.tif"):
        response = Tab(review).get(f"/photos/{id_of(review, name)}/large")
        image = Image.open(io.BytesIO(response.data))
        assert (image.format, image.size) == ("JPEG", (60, 90))
        assert image.getpixel((30, 2))[0] < 20 and image.getpixel((30, 87))[0] > 235


def test_two_tabs_keep_each_others_edits(tab, review, survey):
    other, hare = Tab(review, "two"), survey.group("hare")
    first = tab.label(["hare_1.png"], "rabbit").json["entry"]
    reply = other.label(["hare_1.png", "hare_2.png"], hare, "confirmed").json
    assert reply["taken"] == ["hare_1.png"]
    assert (review.given()["hare_1.png"], review.given()["hare_2.png"]) == ("rabbit", hare)
    assert tab.label(["hare_1.png"], "bunny").json["taken"] == []  # its own label it may change
    assert tab.post("undo", entry=first).json["entry"]
    assert review.given()["hare_2.png"] == hare

    assert tab.post("rename", key=hare, name="hare").status_code == 200
    late = other.post("rename", key=hare, name="rabbit")
    assert late.status_code == 409 and "renamed" in late.text


def test_an_answer_is_taken_while_a_fit_runs_and_the_fit_says_what_changed(tab, review, survey):
    review.worker.may_run.clear()
    tab.label(["badger_1.png"], "badger")
    assert tab.label(["badger_2.png"], "badger").status_code == 200
    assert tab.post("audit/start", size=5, batch=None).status_code == 409
    review.worker.may_run.set()
    review.settle()
    tab.post("rename", key="fox", name="red fox")
    progress = tab.get("/api/overview").json["progress"]
    assert (progress["answers"], progress["labelled"]) == (3, [24, 26])
    assert (progress["moved"], progress["moves"]) == (36, [[survey.group("badger"), "badger", 36]])


def test_a_full_disk_is_told_and_loses_nothing(tab, review, survey, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    review.worker.may_run.clear()
    tab.label(["hare_1.png"], "hare")
    log = (survey.output / "edits.jsonl").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        refused = tab.label(["hare_2.png"], "hare")
        review.worker.may_run.set()
        with pytest.raises(Exception, match="disk is full"):
            review.settle()
    assert refused.status_code == 409 and "the disk is full" in refused.text
    assert (survey.output / "edits.jsonl").read_bytes() == log
    assert "the disk is full" in tab.get("/api/pulse").json["trouble"]
    assert "hare_2.png" not in review.given()
    review.settle()
    assert tab.get("/api/pulse").json["trouble"] == ""


def test_an_open_audit_shows_no_prediction_anywhere(tab, review):
    tab.post("audit/start", size=12, batch=None)
    audit = tab.get("/api/audit").json
    assert set(audit["cards"][0]) == {"path", "id"} and "figures" not in audit
    piles = tab.get("/api/overview").json["piles"]
    shown = tab.get("/api/overview").text + tab.get("/api/questions").text
    shown += tab.get("/api/similar", id=piles[0]["cover"]).text
    shown += "".join(tab.get("/api/pile", key=pile["key"]).text for pile in piles)
    assert not any(card["id"] in shown for card in audit["cards"])
    for card in audit["cards"]:
        tab.label([card["path"]], card["path"].partition("_")[0], basis="")
    figures = tab.get("/api/audit").json["figures"]
    assert (figures["answered"], figures["outdated"]) == (12, None)
    assert "audited_low" in tab.get("/files/counts.csv").text


def test_discarded_photos_are_not_asked_about(tab, survey):
    before = tab.get("/api/questions").json["left"]
    tab.post("discard", key=survey.group("leaf"), discard=True)
    assert tab.get("/api/questions").json["left"] == before - 24


def test_downloads_are_up_to_date_and_names_stay_text(tab, survey):
    tab.post("rename", key=survey.group("hare"), name="=hare")
    tab.label(["leaf_1.png"], "leaf")
    assert tab.get("/files/predictions.csv").text.count(",'=hare,") == 30
    assert "'=hare,30,30,0,30" in tab.get("/files/counts.csv").text
    assert tab.get("/files/labels.csv").text.count("\n") == 1 + 25
    assert tab.get("/files/summary.json").json["classes"]["leaf"] == 24


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("label", dict(paths=["nowhere.png"], name="x", basis=""), "no photo 'nowhere.png'"),
        ("label", dict(paths=[1], name="x", basis=""), "no proper 'paths'"),
        ("label", dict(paths=["fox_9.png"], name=" ", basis=""), "some text"),
        ("label", dict(paths=["fox_9.png"], name="x" * 201, basis=""), "length <= 200"),
        ("label", dict(paths=["fox_9.png"], name="x", basis="guess"), "basis"),
        ("rename", dict(key="fox"), "no proper 'name'"),
        ("audit/start", dict(size=5, batch=3), "no batch 3"),
        ("audit/extend", dict(size=5), "No audit"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(tab, review, route, body, message):
    response = tab.post(route, **body)
    assert response.status_code in (400, 409) and message in response.text
    assert review.project.revision == tab.since
