"""An audit's intervals for events, and the counts that a person adds to a photo."""

from collections import Counter
from functools import partial

import numpy as np
import pytest

from owcd.discovery import Project
from owcd.discovery.audit.events import AuditedEvents
from owcd.discovery.events import find_events
from owcd.discovery.table import Row
from owcd.errors import OwcdError
from owcd.photos.occasions import Occasion
from tests.discovery import test_surveys
from tests.discovery.test_surveys import lines

cards, first_cards = test_surveys.cards, test_surveys.first_cards


def survey_of(visits):
    """Each visit lists its frames' predictions. Return their rows by visit, and an event finder."""
    rows = [
        [Row(f"{at} {frame}", label, "known", 0, False) for frame, label in enumerate(visit)]
        for at, visit in enumerate(visits)
    ]
    occasions = {
        row.path: Occasion(9000.0 * at, "", "", 9000.0 * at)
        for at, own in enumerate(rows)
        for row in own
    }
    return rows, partial(find_events, occasions=occasions, table=None, gap_minutes=30)


def estimate(rows, find, answers):
    return AuditedEvents([row for own in rows for row in own], [], answers, find).estimates()[None]


@pytest.mark.parametrize(
    ("visit", "foxes"),
    [
        (["owl", "owl", "owl"], 2),
        (["owl", "fox", "fox"], 2),  # a stray frame is no further fox
        (["owl", "deer", "deer"], 2),  # nor are two wrong labels two foxes
        (["empty", "fox", "fox"], 2),
    ],
)
def test_a_visit_counts_once_however_its_frames_were_labelled(visit, foxes):
    rows, find = survey_of([["fox"] * 3, visit])
    answers = {row: "fox" for own in rows for row in own[:2]}
    found = estimate(rows, find, answers)
    assert found["fox"].estimate == pytest.approx(foxes) and "empty" not in found
    everything = {row: "fox" for own in rows for row in own}
    assert estimate(rows, find, everything) == {"fox": (foxes, foxes, foxes)}


def test_the_intervals_hold_where_short_visits_are_wrong_more_often():
    random, names = np.random.default_rng(0), ["fox", "deer", "owl"]
    truth, sizes = random.choice(names, 120, p=[0.6, 0.3, 0.1]), random.choice([1, 3, 9], 120)
    said = np.where(random.random(120) < 0.6 / sizes, random.choice(names, 120), truth)
    rows, find = survey_of([[label] * size for label, size in zip(said, sizes, strict=True)])
    frames = [(row, name) for own, name in zip(rows, truth, strict=True) for row in own]
    samples = (random.permutation(len(frames))[:100] for _ in range(40))
    found = [estimate(rows, find, dict(frames[at] for at in sample)) for sample in samples]
    for name, count in Counter(truth).items():
        middle, low, high = np.array([each[name] for each in found]).T
        assert np.mean((low <= count) & (count <= high)) >= 0.95
        assert middle.mean() == pytest.approx(count, abs=2.5) and (high - low).mean() < 50


def test_the_counts_table_has_the_audits_events(cards):
    with Project.open(cards.output) as project:
        for path in project.start_audit(9):
            is_stoat = path.endswith("deer_63.png")
            project.label(path, "stoat" if is_stoat else path.split("/")[-1].partition("_")[0])
        assert project.quality()["events"] == dict(deer=(3, 3, 3), fox=(3, 3, 3), stoat=(1, 1, 1))
    columns = "label", "audited_events", "audited_events_low", "audited_events_high"
    assert "fox 4 4 4" in lines(cards, "counts", "--gap", 10, columns=columns)
    by_site = lines(cards, "counts", "--by", "site", columns=("site", *columns[:2]))
    assert {"ash fox 2", "oak fox 1", "oak stoat 1", "ash empty -"} <= set(by_site)


def test_a_count_and_a_second_species_reach_the_events(cards):
    def changes():
        return set(lines(cards, "events", columns=columns)) - before

    columns = "site", "label", "start", "individuals"
    before = set(lines(cards, "events", columns=columns))
    with Project.open(cards.output) as project:
        [path] = [path for path in project.labels() if path.endswith("deer_63.png")]
        project.count(path, 5, {"Fox": 2})
        project.rename("fox", "vixen")
        project.rename("vixen", "fox")
        assert changes() == {"oak deer 2026-05-02 22:00:00 5", "oak fox 2026-05-02 22:01:30 2"}
        assert not project.review.lags
        project.count(path, others={"stoat": 1})
        assert changes() == {"oak stoat 2026-05-02 22:01:30 1"}
        project.undo()
        assert len(changes()) == 2
        project.split(path, discard=True)
        assert not changes()
        for counts in ((-1,), (1.5,), (1, {"fox": 0}), (1, {" ": 1})):
            with pytest.raises(OwcdError):
                project.count(path, *counts)
