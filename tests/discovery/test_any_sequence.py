"""Whatever the order of edits, undos, reruns and kills, the folder holds what was confirmed."""

import os
import shutil
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from owcd.discovery import Project

PHOTOS = [f"{kind}_{number}.png" for kind in ("fox", "badger", "hare") for number in (0, 20)]
NAMES = ["fox", "badger", "=Dächs"]

labels = st.tuples(
    st.just("label"), st.sets(st.sampled_from(PHOTOS), min_size=1), st.sampled_from(NAMES)
)
names = st.tuples(st.just("name"), st.sampled_from(["leaf", "twig", ""]))
others = st.tuples(st.sampled_from(["undo", "discard", "refit", "close", "rerun", "lose model"]))
# The process dies at the step's n-th write to the disk, or else right after the step.
kills = st.none() | st.integers(0, 8)


class Killed(BaseException):
    pass


class Session:
    """Drives a project, and keeps by the plainest means what ought to be in it."""

    def __init__(self, survey):
        self.survey, self.leaves = survey, survey.group("leaf")
        self.project = None
        self.confirmed = [{}]  # after each edit that stands: path or group to label

    def step(self, action, *arguments):
        now = self.confirmed[-1]
        if action in ("close", "rerun", "lose model"):
            self.close()
        else:
            self.project = self.project or Project.open(self.survey.output)
        if action == "label":
            self.project.label(*arguments)
            self.confirmed.append(now | dict.fromkeys(*arguments))
        elif action in ("name", "discard"):
            getattr(self.project, action)(self.leaves, *arguments)
            label = (arguments[0] or self.leaves) if arguments else ""
            if label != now.get(self.leaves, self.leaves):
                self.confirmed.append(now | {self.leaves: label})
        elif action == "undo":
            assert self.project.undo() == (len(self.confirmed) > 1)
            self.confirmed = self.confirmed[:-1] or [{}]
        elif action == "refit":
            self.project.refit()
        elif action == "rerun":
            self.survey.discover()
        elif action == "lose model":
            (self.survey.output / "model.npz").unlink(missing_ok=True)

    def killed_step(self, writes, step):
        def fsync(descriptor):
            nonlocal writes
            writes -= 1
            if writes < 0:
                raise Killed

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            patch.setattr(os, "fsync", fsync)
            self.step(*step)
        self.close(publish=False)
        with (self.survey.output / "edits.jsonl").open("ab") as log:
            log.write(b'{"version": 2, "edits": [{"type": "und')

    def close(self, publish=True):
        project, self.project = self.project, None
        if project:
            project.close(publish)


@pytest.fixture
def start(survey):
    """The folder that each sequence starts from, without the slow checks."""
    survey.discover()
    return shutil.copytree(survey.output, survey.folder / "start")


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(labels | names | others | others, kills), min_size=4, max_size=12))
def test_the_log_replays_to_the_same_labels_and_loses_no_edit(survey, start, steps):
    shutil.rmtree(survey.output)
    shutil.copytree(start, survey.output)
    session = Session(survey)
    for step, writes in steps:
        if writes is None:
            session.step(*step)
        else:
            session.killed_step(writes, step)
    session.step("refit")
    found = session.project.labels()
    session.close()

    expected = dict(session.confirmed[-1])
    if session.leaves in expected:
        leaves = expected.pop(session.leaves)
        expected |= {f"leaf_{number}.png": leaves for number in range(24)}
    assert found.items() >= expected.items()
    given_now = {row["path"] for row in survey.table() if row["kind"] == "given"}
    in_sheet = {f"{kind}_{number}.png" for kind in ("fox", "deer", "owl") for number in range(8)}
    assert given_now == in_sheet | (expected.keys() & PHOTOS)

    for lose_model in (False, True):
        if lose_model:
            (survey.output / "model.npz").unlink()
        with Project.open(survey.output) as replayed:
            assert replayed.labels() == found
    survey.discover()
    assert {row["path"]: row["label"] for row in survey.table()} == found
