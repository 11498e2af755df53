"""Browsing a project as it stands, and edits to whole classes."""

import csv
from collections import Counter
from itertools import chain

import numpy as np
import pytest

from owcd.discovery import Project
from owcd.discovery.fit.rows import unit_length
from owcd.encoders import embed_files
from owcd.errors import OwcdError


def photos(kind, *numbers):
    return [f"{kind}_{number}.png" for number in chain(*numbers)]


def seen(project):
    return dict(zip(project.table.catalogue.paths, project.table.labels, strict=True))


def download(project, name, batch=None):
    return list(csv.reader(project.review.download(name, batch).decode("utf-8-sig").splitlines()))[
        1:
    ]


def stacks_of(screen):
    return [[path for path, *_ in stack] for stack in screen["stacks"]]


def in_this_process(job):
    return job({}, lambda step: None)


def counts(project):
    return Counter(seen(project).values())


@pytest.fixture
def project(survey):
    project = Project.open(survey.output)
    yield project
    project.close(publish=False)


def test_renaming_a_class_takes_its_labels_and_groups_along_in_one_step(project, survey):
    project.rename(survey.group("badger"), "fox")
    project.rename("fox", "red fox")
    assert (counts(project)["red fox"], counts(project)["fox"]) == (66, 0)
    project.refit()
    assert counts(project)["red fox"] == 66
    assert project.undo()
    assert (counts(project)["red fox"], counts(project)["fox"]) == (0, 66)
    project.rename("owl", survey.group("hare"))
    assert counts(project)[survey.group("hare")] == 60
    with pytest.raises(OwcdError, match="no class or group 'owl'"):
        project.rename("owl", "bird")


def test_neither_a_rename_nor_going_through_doubts_changes_the_checks(survey):
    sheet = survey.sheet.read_text("utf-8").replace("owl_7.png,owl", "owl_7.png,fox")
    survey.sheet.write_text(sheet, "utf-8")
    assert survey.run(*survey.command()) == 0
    before, rows = survey.summary()["trust"], survey.table()
    assert before["held_out"]["accuracy"] == round(100 * 23 / 24, 1)
    with Project.open(survey.output) as project:
        project.rename("deer", "stag")
    assert survey.run(*survey.command()) == 0 and not survey.summary()["refitted"]
    assert str(survey.table()).replace("'stag'", "'deer'") == str(rows)
    with Project.open(survey.output) as project:
        [card] = project.screens().doubts()["cards"]
        project.label(card["path"], None, "chosen")
        project.label("fox_0.png", "fox", "kept")
        project.refit()
    assert str(survey.summary()["trust"]).replace("stag", "deer") == str(before)
    with Project.open(survey.output) as project:
        project.rename("owl", "fox")
    assert survey.summary()["trust"]["held_out"]["classes"]["fox"]["photos"] == 16


def test_an_answer_takes_more_to_doubt_than_a_sheets_label(project):
    project.label("owl_20.png", "fox", "chosen")
    project.label("owl_21.png", "deer", "confirmed")
    project.refit()
    doubts, row_of = project.table.model.fitted["label_doubt"], project.table.catalogue.row_of
    doubts[[row_of["owl_20.png"], row_of["owl_21.png"]]] = 0.4
    project.label("hare_1.png", None)  # for a new table
    assert [card["path"] for card in project.screens().doubts()["cards"]] == ["owl_21.png"]


def test_where_all_labels_look_doubtful_only_the_worst_quarter_is_asked_about(project):
    model, rows = project.table.model, list(project.table.given_rows)
    model.fitted["label_doubt"][rows] = np.linspace(0.2, 0.9, 24)
    model.marks.rival[rows] = len(model.known)
    project.label("hare_1.png", None)  # for a new table
    assert list(project.table.doubted) == rows[:-7:-1]
    project.label(project.table.catalogue.paths[rows[-1]], project.table.labels[rows[-1]], "kept")
    assert list(project.table.doubted) == rows[-2:-7:-1]


def test_naming_a_group_brings_no_warning_about_the_untouched_file(survey):
    said = []
    with Project.open(survey.output, say=said.append) as project:
        project.rename(survey.group("hare"), "hare")
    assert said and not [text for text in said if "Warning" in text]


def test_no_edit_leaves_a_groups_file_that_reads_otherwise(survey):
    hare, leaf = survey.group("hare"), survey.group("leaf")
    survey.edit(hare=dict(name="hare"), leaf=dict(name="hare", merge_into=hare))
    with Project.open(survey.output) as project:
        for name in ("#N/A", "New 2"):
            with pytest.raises(OwcdError, match="would not be read back"):
                project.rename("hare", name)
        project.rename("hare", "rabbit")
        project.label("fox_20.png", "#N/A")
        project.discard_all("#N/A")
        before = project.labels()
    with Project.open(survey.output) as project:
        assert project.labels() == before and before["leaf_1.png"] == "rabbit"
        assert project.table.ledger.decisions[leaf].merge_into == hare


def test_a_class_can_be_discarded_and_restored(project):
    project.discard_all("deer")
    [pile] = [pile for pile in project.table.piles if pile.is_discarded]
    assert (pile.name, counts(project)[""]) == ("deer", 30)
    project.refit()
    assert [path for path, label in project.labels().items() if label == "deer"] == []
    with pytest.raises(OwcdError, match="Restore it first"):
        project.rename(pile.key, "roe")
    project.discard_all(pile.key, discard=False)
    assert (counts(project)["deer"], counts(project)[""]) == (30, 0)


def test_a_split_group_draws_its_like_even_from_a_named_group(survey):
    survey.run("discover", survey.photos, "-o", survey.output, "--forget-sheets", "--classes", 1)
    with Project.open(survey.output) as project:
        project.rename(survey.group("leaf"), "animal")
        group = project.split(photos("leaf", range(6)))
        assert counts(project) == {group: 6, "animal": 174}
        project.refit()
    assert survey.values("leaf") == {group} and survey.values("hare") == {"animal"}


def test_a_name_leaves_the_doubt_of_photos_that_no_one_has_looked_at(survey):
    for kind in ("fox", "deer", "owl", "badger", "hare", "leaf"):
        survey.add(kind, 30, grain=110)
    survey.discover("--classes", 6, "--forget-sheets")
    unsure = {row["path"] for row in survey.table() if row["note"].startswith("could be")}
    with Project.open(survey.output) as project:
        for group in project.table.state.grouping.groups:
            project.name(group, f"kind {group[-1]}")
        project.label("owl_20.png", "owl")
        project.refit()
        assert (project.table.model.sureness[~project.table.is_given] < 1).all()
    assert all(float(row["confidence"]) < 1 for row in survey.table() if row["kind"] != "given")
    still = {row["path"] for row in survey.table() if row["unsure"] == "true"}
    assert len(unsure) > 10 and len(unsure & still) >= 0.8 * len(unsure)


def test_strays_that_are_moved_out_of_a_group_do_not_name_it(project):
    before, strays = seen(project), photos("hare", range(3))
    project.label(strays, "rabbit", "moved")
    for other in ("owl_20.png", "owl_21.png"):
        project.label(other, "owl")
        project.refit()
        assert seen(project) == before | dict.fromkeys(strays, "rabbit")


def test_a_new_group_can_appear_after_a_confirmation(project, survey):
    before = seen(project)
    project.label(photos("fox", range(8, 20)), "fox", "confirmed")
    project.refit()
    assert seen(project) == before
    survey.add("boar", 25)
    project.add_photos()
    [group] = {label for path, label in seen(project).items() if path.startswith("boar")}
    assert group not in before.values() and seen(project).items() >= before.items()


def test_an_earlier_edit_is_undone_and_later_ones_stay(project, survey):
    badger, hare = survey.group("badger"), survey.group("hare")
    project.name(badger, "badger")
    first = project.revision
    project.name(hare, "hare")
    project.label("leaf_0.png", "leaf")
    assert project.undo(first) and not project.undo(first)
    assert [counts(project)[name] for name in (badger, "hare", "leaf")] == [36, 30, 1]
    project.undo(), project.undo()
    assert counts(project)[hare] == 30 and counts(project)["badger"] == 0

    project.merge(badger, hare)
    project.name(badger, "")
    parting = project.revision
    project.merge(hare, badger)
    with pytest.raises(OwcdError, match="circle"):
        project.undo(parting)


def test_a_pile_is_shown_whole_from_typical_to_doubtful_with_bursts_as_stacks(survey):
    (survey.photos / "hare_copy.png").write_bytes((survey.photos / "hare_3.png").read_bytes())
    survey.discover()
    with Project.open(survey.output) as project:
        screens = project.screens()
    stacks = stacks_of(screens.pile(survey.group("hare"), given=False))
    assert sorted(chain(*stacks)) == sorted(photos("hare", range(30), ["copy"]))
    assert [set(each) for each in stacks if len(each) > 1] == [{"hare_3.png", "hare_copy.png"}]
    files = [survey.photos / path for path in chain(*stacks)]
    unit = unit_length(embed_files(files, survey.encoder, frame="whole").features)
    closeness = unit @ unit_length(unit.sum(axis=0))
    assert closeness[:10].min() > closeness[-10:].max()
    assert len(screens.pile("fox", given=True)["stacks"]) == 8

    _, owl = project.table.catalogue.key_of("owl_9.png")
    similar = list(chain(*stacks_of(screens.similar(owl))))
    assert similar[0] == "owl_9.png" and sorted(similar[:30]) == sorted(photos("owl", range(30)))


def test_a_wrong_label_is_doubted_everywhere_until_it_is_kept(project, survey):
    def unsure():
        project.publish()
        rows = [row for row in survey.table() if row["kind"] == "given" and row["unsure"] == "true"]
        return {row["path"]: row["note"] for row in rows}

    project.label("owl_20.png", "fox", "chosen")
    project.label("deer_20.png", "stag", "chosen")  # the first of its class
    project.refit()
    [card] = project.screens().doubts()["cards"]
    assert (card["path"], card["options"][0][0]) == ("owl_20.png", "owl")
    assert unsure() == {"owl_20.png": "looks like owl"}
    project.label("owl_20.png", "fox", "kept")
    assert project.screens().doubts()["cards"] == [] and unsure() == {}


def test_a_photo_that_could_not_be_told_is_asked_last(project):
    [first] = project.suggest(1)
    project.label(first, None)
    assert project.suggest(1000).index(first) == 180 - 24 - 1


def test_a_label_with_the_prediction_in_sight_never_answers_an_audit(project):
    paths = project.start_audit(6)
    for path in paths[:5]:
        project.label(path, path.partition("_")[0])
    assert [card["path"] for card in project.screens().audit()["cards"]] == [paths[5]]
    project.label(paths[5], paths[5].partition("_")[0], "confirmed")
    assert project.quality()["answered"] == 5
    project.end_audit()
    assert project.quality()["asked"] == 5 and project.screens().overview()["held"] == 0
    project.label(paths[0], "other", "chosen")
    assert "rest on your first answers" in project.quality()["outdated"]


def test_added_photos_are_counted_and_audited_on_their_own(project, survey):
    survey.add("owl", 6, "july")
    survey.add("fox", 4, "july")
    project.add_photos()
    assert [row[:2] for row in download(project, "counts.csv", 0)] == [["fox", "4"], ["owl", "6"]]
    paths = project.start_audit(100, batch=0)
    assert len(paths) == 10 and all(path.startswith("july/") for path in paths)
    for path in paths:
        project.label(path, "owl")
    assert ",".join(download(project, "counts.csv", 0)[-1]) == "owl,10,10,10,0,0,10,10,10,10,"
    assert len(download(project, "counts.csv")[0]) == 7
    survey.add("deer", 3, "august")
    project.add_photos()
    assert project.quality()["outdated"] is None
    assert len(project.table.given) == 24 + 10


def test_a_fit_is_done_again_if_a_group_was_named_meanwhile(project, survey):
    jobs = []

    def run(job):
        computed = in_this_process(job)
        if not jobs:
            project.rename(survey.group("hare"), "hare")
            project.label("leaf_1.png", "leaf")
        jobs.append(computed.settled)
        return computed

    project.label("badger_1.png", "badger")
    project.review.work_apart("refit", run)
    assert jobs == [[], [survey.group("hare")]]
    assert [counts(project)[name] for name in ("badger", "hare", "leaf")] == [36, 30, 24]


def test_the_background_does_not_learn_from_an_audit(project):
    for path in project.start_audit(10):
        project.label(path, path.partition("_")[0])
    project.review.work_apart("refit", in_this_process)
    assert project.quality()["outdated"] is None


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_page_and_the_tables_agree_and_undo_restores(survey, seed):
    random = np.random.default_rng(seed)
    with Project.open(survey.output) as project:
        start = seen(project)
        for _ in range(12):
            piles = [project.table.outcome_of(each).pile for each in project.table.given.values()]
            piles = sorted(set(piles))
            piles += [pile for pile in project.table.piles if not pile.name]
            pile = piles[random.integers(len(piles))]
            name = str(random.choice(["A", "a", "fox", *(each.key for each in piles)]))
            paths = random.choice(sorted(start), 3).tolist()
            match "restore" if pile.is_discarded else random.integers(5):
                case 0:
                    project.rename(pile.key, name)
                case 1:
                    project.discard_all(pile.key)
                case 2:
                    project.split(paths, discard=bool(random.integers(2)))
                case 3:
                    project.label(paths, name, "chosen")
                case 4:
                    project.refit()
                case _:
                    project.discard_all(pile.key, discard=False)
            assert seen(project).keys() == start.keys()
        before = {**project.labels()}
        assert {**seen(project), "empty.jpg": ""} == before
    assert {row["path"]: row["label"] for row in survey.table()} == before
    with Project.open(survey.output) as project:
        while project.undo():
            pass
        assert len(project.table.given) == 24 and not project.table.ledger.decisions
