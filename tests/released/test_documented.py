"""What the manual shows exists, and so does what the manual of each release showed."""

import argparse
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

from owcd import registry
from owcd.cli.main import build_parser
from owcd.engine.config import DEFAULTS
from tests.tiny import ROOT

RELEASED = tomllib.loads(Path(__file__).with_name("documented.toml").read_text("utf-8"))
# The changelog names what has gone.
PAGES = [
    page
    for pattern in ("README.md", "docs/*.md", "configs/*/README.md")
    for page in sorted(ROOT.glob(pattern))
    if page.stem.lower() != "changelog"
]


def names_in(text):
    """Return the dotted names of a page's imports, ``:::`` lines and code spans."""
    names = set(re.findall(r"(?:^::: |`)(owcd(?:\.\w+)+)", text, re.MULTILINE))
    for module, imported in re.findall(
        r"^\s*from (owcd[\w.]*) import ([\w, ]+)", text, re.MULTILINE
    ):
        names |= {f"{module}.{name.split()[0]}" for name in imported.split(",")}
    return names


def flags_in(text):
    """Return each ``(command, flag)`` of a page's command lines, which may go on over lines."""
    code = re.findall(r"^```\w*\n(.*?)^```|`([^`\n]+)`", text, re.DOTALL | re.MULTILINE)
    lines = re.sub(r"\\\n|\n +(?=\[|--)", " ", "\n".join(block or span for block, span in code))
    return {
        (command, flag)
        for command, rest in re.findall(r"(?:^|&& )owcd (\w+)([^\n&#]*)", lines, re.MULTILINE)
        for flag in re.findall(r"(?<=[ \[])--?[a-z][\w-]*", rest)
    }


def missing_names(names):
    missing = set()
    for name in names:
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            missing.add(name)
    return missing


def missing_flags(flags):
    actions = build_parser()._actions
    [commands] = [each.choices for each in actions if isinstance(each, argparse._SubParsersAction)]
    known = {(name, flag) for name in commands for flag in commands[name]._option_string_actions}
    return flags - known


def test_the_manual_shows_only_what_exists():
    texts = [page.read_text("utf-8") for page in PAGES]
    names, flags = (set().union(*map(find, texts)) for find in (names_in, flags_in))
    assert "owcd.apis.train.train" in names and ("train", "--resume") in flags
    assert missing_names(names) == set()
    assert missing_flags(flags) == set()


def test_the_names_that_a_release_showed_are_there():
    owners = RELEASED["python"].items()
    names = {f"{owner}.{name}" for owner, shown in owners for name in shown.split()}
    assert missing_names(names) == set()


def test_the_flags_that_a_release_showed_are_there():
    commands = RELEASED["commands"].items()
    flags = {(command, flag) for command, shown in commands for flag in shown.split()}
    assert missing_flags(flags) == set()


@pytest.mark.parametrize("section", ["keys", "types"])
def test_the_config_words_that_a_release_showed_are_there(section):
    types = {name for kind in registry.ALL for name in registry.registered(kind)}
    known = dict(keys=set(DEFAULTS), types=types)
    assert set(RELEASED["configs"][section].split()) - known[section] == set()


def test_the_guard_notices_what_is_not_there():
    page = (
        "::: owcd.gone.Thing\n\nUse `owcd.errors.Gone`, or `owcd count FILE --gone --json`.\n\n"
        "```python\nfrom owcd.errors import OwcdError, Lost\n```\n\n"
        "```bash\nowcd train CONFIG [--seed N]\n    [--lost]\n```\n"
    )
    assert missing_names(names_in(page)) == {
        "owcd.gone.Thing",
        "owcd.errors.Gone",
        "owcd.errors.Lost",
    }
    assert missing_flags(flags_in(page)) == {("count", "--gone"), ("train", "--lost")}
