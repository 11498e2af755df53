"""An audit through `Project`: what enters it, and what outdates it."""

import pytest

from owcd.discovery import Project
from owcd.errors import OwcdError


def truth_of(path):
    return path.partition("_")[0]


def answer(project, paths):
    for path in paths:
        project.label(path, truth_of(path))


@pytest.fixture
def project(survey):
    """The badgers are wrongly called foxes, and the leaves are discarded."""
    project = Project.open(survey.output)
    project.name(survey.group("badger"), "fox")
    project.name(survey.group("hare"), "hare")
    project.discard(survey.group("leaf"))
    yield project
    project.close(publish=False)


def test_an_audit_corrects_the_counts_and_a_full_one_is_exact(project):
    paths = project.start_audit(40, seed=1)
    assert len(set(paths)) == 40 and paths == project.start_audit(40, seed=1)
    assert not any(path.startswith("leaf") or path == "fox_0.png" for path in paths)
    assert not set(paths) & set(project.suggest(200))
    with pytest.raises(OwcdError, match="no answers yet"):
        project.quality()
    answer(project, paths)
    quality = project.quality()
    assert (quality["audited"], quality["answered"], quality["outdated"]) == (132, 40, None)
    _, low, high = quality["accuracy"]
    assert low < 100 * 96 / 132 < high and high - low < 30
    assert quality["counts"]["fox"].low <= 30 <= quality["counts"]["fox"].high < 66
    assert project.answers_needed(30) == 0 < project.answers_needed(10) < 132 - 40

    more = project.extend_audit(1000)
    assert len({*paths, *more}) == 132
    answer(project, more)
    quality = project.quality()
    assert quality["accuracy"] == pytest.approx([100 * 96 / 132] * 3)
    truth = dict(badger=36, deer=30, fox=30, hare=30, owl=30)
    assert quality["counts"] == {name: pytest.approx([count] * 3) for name, count in truth.items()}


def test_chosen_labels_never_enter_it(project):
    paths = project.start_audit(30)
    answer(project, paths[:10])
    before = project.quality()
    # Confirming a whole class takes in some of the sample, but with the prediction in sight.
    project.label([path for path, name in project.labels().items() if name == "hare"], "hare")
    answer(project, [*project.suggest(5), paths[-1]])
    after = project.quality()
    assert [after[key] for key in ("accuracy", "counts", "answered")] == [
        before[key] for key in ("accuracy", "counts", "answered")
    ]


def test_undo_spelling_and_photos_passed_over(project):
    paths = project.start_audit(20)
    for path in paths:
        project.label(path, None if path == paths[3] else truth_of(path).upper())
    passed = project.quality()
    assert (passed["answered"], passed["passed_over"]) == (19, 1)
    assert "FOX" not in passed["counts"] and passed["accuracy"].estimate > 50
    answer(project, [paths[3]])
    whole = project.quality()["accuracy"]
    assert whole.high - whole.low < passed["accuracy"].high - passed["accuracy"].low
    project.undo()
    assert project.quality() == passed


def test_it_outlasts_a_restart_and_says_what_has_outdated_it(project, survey):
    answer(project, project.start_audit(30))
    before = project.quality()
    project.close(publish=False)
    with Project.open(survey.output) as again:
        assert again.quality() == before
        again.name(survey.group("badger"), "badger")
        after = again.quality()
        assert "accuracy is that of the earlier labels" in after["outdated"]
        assert (after["accuracy"], after["counts"]) == (before["accuracy"], before["counts"])
    survey.add("owl", 5, "later")
    survey.discover()
    with Project.open(survey.output) as again:
        assert "Start a new audit" in again.quality()["outdated"]
        again.start_audit(5)
        with pytest.raises(OwcdError, match="no answers yet"):
            again.quality()


def test_misuse(project):
    for call in (project.quality, lambda: project.extend_audit(3)):
        with pytest.raises(OwcdError, match="No audit has been started"):
            call()
    for arguments in ((0,), (2.5,), (True,), (5, -1)):
        with pytest.raises(OwcdError, match="whole number"):
            project.start_audit(*arguments)
    project.label([path for path, name in project.labels().items() if name], "all")
    with pytest.raises(OwcdError, match="nothing to audit"):
        project.start_audit(5)


def test_renames_and_merges_carry_predictions_and_answers_alike(project, survey):
    answer(project, project.start_audit(132))
    before = project.quality()
    project.rename("fox", "vixen")
    project.rename("badger", "fox")  # the old name, now for another class
    project.review.work_apart("refit", lambda job: job({}, print))
    after, names = project.quality(), dict(fox="vixen", badger="fox")
    assert (after["accuracy"], after["outdated"]) == (before["accuracy"], None)
    for key in ("counts", "uncorrected"):
        assert after[key] == {names.get(name, name): each for name, each in before[key].items()}
    project.rename("fox", "vixen")
    merged = project.quality()
    assert merged["accuracy"] == pytest.approx([100] * 3) and merged["outdated"] is None
    assert merged["whole_counts"]["vixen"] == (66, 66, 66) and "fox" not in merged["counts"]
    assert [project.undo() for _ in range(3)] and project.quality() == before


def test_a_name_given_after_the_audit_mends_no_prediction_in_it(project, survey):
    project.name(survey.group("hare"), "")
    answer(project, project.start_audit(40))
    before = project.quality()["accuracy"]
    project.rename(survey.group("hare"), "hare")
    after = project.quality()
    assert after["accuracy"] == before and "earlier labels" in after["outdated"]
    assert after["uncorrected"]["hare"] == 30


def test_counts_in_mid_audit_say_that_they_are_provisional(project):
    paths = project.start_audit(10)
    answer(project, paths[:4])
    assert b"6 of 10 photos still to answer" in project.review.download("counts.csv", batch=None)
    answer(project, paths[4:])
    assert b"provisional" not in project.review.download("counts.csv", batch=None)
