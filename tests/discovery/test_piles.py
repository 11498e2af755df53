"""Browsing a project as it stands, and edits to whole classes."""

from collections import Counter
from itertools import chain

import numpy as np
import pytest

from owcd.discovery import Project, browsing
from owcd.discovery.counts import count_table, label_table
from owcd.discovery.jobs import JobRunner, Task
from owcd.discovery.rows import unit_length
from owcd.errors import OwcdError


def photos(kind, *numbers):
    return [f"{kind}_{number}.png" for number in chain(*numbers)]


def seen(project):
    standing = project.standing()
    return dict(zip(standing.sorting.paths, standing.labels, strict=True))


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
        assert project.standing().said.decisions[leaf].merge_into == hare


def test_a_class_can_be_discarded_and_restored(project):
    project.discard_all("deer")
    [pile] = [pile for pile in project.standing().piles if pile.is_discarded]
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


def test_only_confirmed_photos_speak_for_a_group_that_was_gone_through(project, survey):
    group = survey.group("badger")
    project.rename(group, "badger")
    project.label(photos("badger", range(3)), "badger", "confirmed")
    project.refit()
    assert len(project.standing().memory.anchors[group]) > 10
    project.label(photos("badger", range(3, 12)), "badger", "confirmed")
    project.refit()
    assert project.standing().memory.anchors == {} and counts(project)["badger"] == 36
    confirmed = [path for path, label in label_table(project.standing())[1] if label == "badger"]
    assert sorted(confirmed) == sorted(photos("badger", range(12)))


def test_confirming_leaves_no_more_unnamed_groups_than_there_were(project):
    project.label(photos("fox", range(8, 20)), "fox", "confirmed")
    project.refit()
    assert project.standing().memory.fitted_most == 3 + 3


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
        standing = project.standing()
    paths = standing.sorting.paths
    stacks = browsing.stacks(standing, survey.group("hare"), given=False)
    assert sorted(paths[row] for row in chain(*stacks)) == sorted(
        photos("hare", range(30), ["copy"])
    )
    [burst] = [stack for stack in stacks if len(stack) > 1]
    assert {paths[row] for row in burst} == {"hare_3.png", "hare_copy.png"}
    unit = unit_length(standing.features(np.array(list(chain(*stacks)))))
    closeness = unit @ unit_length(unit.sum(axis=0))
    assert closeness[:10].min() > closeness[-10:].max()
    assert len(browsing.stacks(standing, "fox", given=True)) == 8

    similar = list(chain(*browsing.similar(standing, standing.sorting.row_of["owl_9.png"], 30)))
    assert paths[similar[0]] == "owl_9.png"
    assert sorted(paths[row] for row in similar) == sorted(photos("owl", range(30)))


def test_a_wrong_label_is_doubted_until_it_is_kept(project):
    project.label("owl_20.png", "fox", "chosen")
    project.refit()
    standing = project.standing()
    [row] = browsing.doubted(standing)
    assert standing.sorting.paths[row] == "owl_20.png"
    assert standing.piles[browsing.neighbours_piles(standing, row).argmax()].key == "owl"
    project.label("owl_20.png", "fox", "kept")
    assert browsing.doubted(project.standing()) == []


def test_a_photo_that_could_not_be_told_is_asked_last(project):
    [first] = project.suggest(1)
    project.label(first, None)
    assert project.suggest(1000).index(first) == 180 - 24 - 1


def test_a_label_with_the_prediction_in_sight_never_answers_an_audit(project):
    paths = project.start_audit(6)
    for path in paths[:5]:
        project.label(path, path.partition("_")[0])
    standing = project.standing()
    assert np.flatnonzero(~browsing.visible(standing)) == [standing.sorting.row_of[paths[5]]]
    project.label(paths[5], paths[5].partition("_")[0], "confirmed")
    assert project.quality()["answered"] == 5
    project.end_audit()
    assert project.quality()["asked"] == 5 and browsing.visible(project.standing()).all()
    project.label(paths[0], "other", "chosen")
    assert "rest on your first answers" in project.quality()["outdated"]


def test_added_photos_are_counted_and_audited_on_their_own(project, survey):
    survey.add("owl", 6, "july")
    survey.add("fox", 4, "july")
    project.add_photos()
    assert count_table(project.standing(), batch=0)[1] == [["owl", 6, 0, 6], ["fox", 4, 0, 4]]
    paths = project.start_audit(100, batch=0)
    assert len(paths) == 10 and all(path.startswith("july/") for path in paths)
    for path in paths:
        project.label(path, "owl")
    assert count_table(project.standing(), batch=0)[1][0] == ["owl", 10, 10, 10, 10, 10, 10, ""]
    assert len(count_table(project.standing())[0]) == 4
    survey.add("deer", 3, "august")
    project.add_photos()
    assert project.quality()["outdated"] is None
    assert len(project.standing().given) == 24 + 10


def test_a_fit_is_done_again_if_a_group_was_named_meanwhile(project, survey):
    runner, jobs = JobRunner(), []

    def run(job):
        computed = runner(job)
        if not jobs:
            project.rename(survey.group("hare"), "hare")
            project.label("leaf_1.png", "leaf")
        jobs.append(computed.settled)
        return computed

    project.label("badger_1.png", "badger")
    project.work_apart(Task.REFIT, run)
    assert jobs == [[], [survey.group("hare")]]
    assert [counts(project)[name] for name in ("badger", "hare", "leaf")] == [36, 30, 24]


def test_the_background_does_not_learn_from_an_audit(project):
    for path in project.start_audit(10):
        project.label(path, path.partition("_")[0])
    project.work_apart(Task.REFIT, JobRunner())
    assert project.quality()["outdated"] is None


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_page_and_the_tables_agree_and_undo_restores(survey, seed):
    random = np.random.default_rng(seed)
    with Project.open(survey.output) as project:
        start = seen(project)
        for _ in range(12):
            piles = [each.pile for each in browsing.tallies(project.standing()) if each.given]
            piles += [pile for pile in project.standing().piles if not pile.name]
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
        assert len(project.standing().given) == 24 and not project.standing().said.decisions
