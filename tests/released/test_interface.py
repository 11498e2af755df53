"""Nothing that a program could use in the release has gone."""

import importlib
import json
from pathlib import Path

import pytest

from owcd.moved import MOVED
from tests.released import interface

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())


def test_every_released_name_takes_the_released_calls():
    faults = {}
    for name, released in RELEASED["python"].items():
        try:
            now = interface.parameters(interface.find(name))
        except (ImportError, AttributeError):
            faults[name] = ["is gone"]
            continue
        if released is not None and (broken := interface.broken_calls(released, now)):
            faults[name] = broken
    assert faults == {}


def test_every_released_flag_and_config_key_is_there():
    assert set(RELEASED["commands"]) - set(interface.command_words()) == set()
    assert set(RELEASED["configs"]) - set(interface.config_words()) == set()


def test_the_tables_keep_their_columns():
    assert interface.csv_columns() == RELEASED["columns"]


@pytest.mark.parametrize(
    ("now", "faults"),
    [
        (lambda path, seed=0, *, strict=False, more=1: None, []),
        (lambda path, seed=0, strict=False: None, []),
        (lambda path, seed=0: None, ["lost strict"]),
        (lambda path, seed=1, *, strict=False: None, ["changed the default of seed"]),
        (lambda path, seed=0, *, strict=False, more: None, ["now needs more"]),
        (lambda path, *, seed=0, strict=False: None, ["changed the order of its parameters"]),
    ],
)
def test_the_guard_tells_a_break_from_an_addition(now, faults):
    now.__module__ = "owcd"
    released = ["path", "seed=0", "*", "strict=False"]
    assert interface.broken_calls(released, interface.parameters(now)) == faults


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_gives_the_very_module(old, new):
    assert importlib.import_module(old) is importlib.import_module(new)
    assert importlib.import_module(old).__spec__.name == new
