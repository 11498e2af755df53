"""Describe owcd's public interface, and say what one description has lost against another.

    PYTHONPATH=CHECKOUT_OF_A_RELEASE python tests/released/interface.py > interface.json

Public means every name without a leading underscore that a module defines or lists in ``__all__``.
"""

import argparse
import ast
import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
from pathlib import Path

import owcd
from owcd import registry
from owcd.cli.main import build_parser
from owcd.engine.config import DEFAULTS, shipped_names
from owcd.fileio.configs import flatten, shipped_folder


def public_names(module):
    names = list(getattr(module, "__all__", ()))
    for node in ast.parse(Path(module.__file__).read_text("utf-8")).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names += [target.id for target in targets if isinstance(target, ast.Name)]
    return sorted({name for name in names if not name.startswith("_")})


def members_of(kind):
    """Return the public attributes that a class has from owcd, and not from a library."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("owcd")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    return sorted(name for name in names if not name.startswith("_") or name == "__call__")


def parameters(thing):
    """Return, for example, ``["path", "seed=0", "*", "strict=..."]``; None if there are none."""
    is_ours = str(getattr(thing, "__module__", "")).startswith("owcd")
    # A cached property passes for a routine, and has its function's module since Python 3.13.
    is_called = callable(thing) and (inspect.isroutine(thing) or inspect.isclass(thing))
    if not (is_ours and is_called):
        return None
    try:
        signature = inspect.signature(thing)
    except ValueError:
        return None
    words = []
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        is_plain = isinstance(each.default, int | float | str | None)
        default = f"={each.default!r}" if is_plain else "=..."
        words.append(stars + each.name + ("" if each.default is each.empty else default))
    return words


def find(name):
    """Return what ``module:name`` or ``module:name.member`` refers to, or raise."""
    module, _, attributes = name.partition(":")
    thing = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        if attribute not in getattr(thing, "__dataclass_fields__", ()):
            thing = getattr(thing, attribute)
        else:
            thing = None
    return thing


def python_names():
    names = []
    found = [each.name for each in pkgutil.walk_packages(owcd.__path__, "owcd.")]
    for name in ["owcd", *(name for name in found if not name.startswith("owcd.configs"))]:
        module = importlib.import_module(name)
        names.append(name)
        for public in public_names(module):
            names.append(f"{name}:{public}")
            thing = getattr(module, public)
            if inspect.isclass(thing) and thing.__module__ == name:
                names += [f"{name}:{public}.{member}" for member in members_of(thing)]
    return names


def command_words():
    """Return each command's flags, positional arguments and choices."""
    parser = build_parser()
    [commands] = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    words = []
    for command, subparser in commands.choices.items():
        positional = [action for action in subparser._actions if not action.option_strings]
        for action in subparser._actions:
            for flag in action.option_strings or [f"argument {positional.index(action) + 1}"]:
                values = {None: "one value", 0: "no value"}.get(action.nargs, action.nargs)
                words.append(f"{command} {flag} ({values})")
                words += [f"{command} {flag} {choice}" for choice in action.choices or ()]
    for script in sorted((shipped_folder().parent / "tools").glob("*.*")):
        flags = re.findall(r'add(?:_argument)?\(\s*"(--[\w-]+)"', script.read_text("utf-8"))
        words += [f"tools/{script.name} {flag}".strip() for flag in ("", *flags)]
    return words


def config_words():
    """Return the keys and files of configs. A registered part's keys are its parameters."""
    bases = sorted((shipped_folder() / "_base_").rglob("*.py"))
    return [
        *(f"key {key}" for key in flatten(DEFAULTS)),
        *(f"config {name}" for name in shipped_names()),
        *(f"config {path.relative_to(shipped_folder()).as_posix()}" for path in bases),
        *(
            f"{kind.name} {name}"
            for kind in registry.ALL
            for name, part in sorted(registry.registered(kind).items())
            if part.__module__.startswith("owcd")
        ),
    ]


def csv_columns():
    return {
        "predictions.csv": list(find("owcd.discovery.predictions:Prediction")._fields),
        "groups.csv": list(find("owcd.discovery.groups_file:COLUMNS")),
    }


def broken_calls(released, now):
    """Say why a call that fitted the ``released`` parameters would fail, or mean something else."""
    if now is None:
        return ["can no longer be called"]

    def positional(words):
        stars = [at for at, word in enumerate(words) if word[0] == "*"]
        return [word.partition("=")[0] for word in words[: min(stars, default=len(words))]]

    before, after = (dict(word.partition("=")[::2] for word in words) for words in (released, now))
    faults = [f"lost {name}" for name in before if name not in after and name != "*"]
    faults += [
        f"changed the default of {name}"
        for name, default in before.items()
        if default and after.get(name, default) != default
    ]
    faults += [
        f"now needs {name}"
        for name, default in after.items()
        if name not in before and not default and name[0] != "*"
    ]
    if positional(now)[: len(positional(released))] != positional(released):
        faults.append("changed the order of its parameters")
    return faults


if __name__ == "__main__":
    signatures = {name: parameters(find(name)) for name in python_names()}
    sections = dict(commands=command_words(), configs=config_words(), columns=csv_columns())
    # One name a line, so that a later release's additions make a readable diff.
    lines = ",\n".join(
        f"{json.dumps(name)}: {json.dumps(each)}" for name, each in signatures.items()
    )
    print(f'{{"python": {{\n{lines}\n}},{json.dumps(sections, indent=0)[1:]}')
