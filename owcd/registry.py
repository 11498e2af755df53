"""The registries, and the checked way in which a config becomes an object."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from mmengine import registry as root
from mmengine.registry import Registry

from owcd.compat import import_mmpretrain_models
from owcd.errors import OwcdError, suggest


def resolve(registry: Registry, name: Any) -> Callable[..., Any]:
    """Return the class that a config's ``type`` names."""
    if callable(name):
        return name
    if not isinstance(name, str):
        raise OwcdError(f"A {registry.name} needs a 'type' that names it, not {name!r}.")
    name = name.removeprefix("owcd.")
    choices = registered(registry, name.startswith("mmpretrain."))
    if name not in choices:
        own = name.removeprefix("mmpretrain.")
        if own != name and own in choices:
            raise OwcdError(
                f"mmpretrain has no {registry.name} '{own}' that owcd can use. For owcd's own, "
                f"write '{own}' without the prefix."
            )
        raise OwcdError(f"There is no {registry.name} of type '{name}'. {suggest(name, choices)}")
    return choices[name]


def registered(registry: Registry, with_mmpretrain: bool = False) -> dict[str, Callable[..., Any]]:
    """Return all that a ``type`` may name.

    `Registry.get` would also import any dotted path, such as ``os.system``. A checkpoint holds a
    config, so only registered names may resolve.
    """
    for location in registry._locations:
        importlib.import_module(location)
    root_registry = registry.root
    names = {**root_registry.module_dict, **registry.module_dict}
    # Its datasets, transforms, heads and losses work on data samples, and not on tensors.
    if with_mmpretrain and root_registry in (root.MODELS, root.OPTIMIZERS, root.HOOKS):
        import_mmpretrain_models()
        sibling = root_registry.children["mmpretrain"]
        sibling.import_from_location()
        names |= {f"mmpretrain.{name}": part for name, part in sibling.module_dict.items()}
    return names


def parameters_of(constructor: Callable[..., Any]) -> dict[str, inspect.Parameter] | None:
    """Return the settings that a constructor takes, or None if it takes any keyword."""
    parameters = dict(inspect.signature(constructor).parameters)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return None if takes_any else parameters


def check_keys(settings: Mapping[str, Any], allowed: Mapping[str, Any], owner: str) -> None:
    for key in settings:
        if key not in allowed:
            raise OwcdError(f"{owner} has no setting '{key}'. {suggest(key, allowed)}")


def construct(
    constructor: Callable[..., Any],
    settings: Mapping[str, Any],
    offered: Mapping[str, Any] | None = None,
) -> Any:
    """Call ``constructor`` with ``settings``, and with those ``offered`` values that it names."""
    parameters = parameters_of(constructor)
    if parameters is None:
        return constructor(**settings)
    name = constructor.__name__
    check_keys(settings, parameters, name)
    arguments = {key: value for key, value in (offered or {}).items() if key in parameters}
    arguments.update(settings)
    for key, parameter in parameters.items():
        if key not in arguments:
            if parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
                raise OwcdError(f"{name} needs the setting '{key}'.")
        elif not _fits(arguments[key], parameter.annotation):
            kind = {int: "a whole number", float: "a number", bool: "True or False"}
            raise OwcdError(
                f"{name}'s '{key}' must be {kind[parameter.annotation]}, not {arguments[key]!r}."
            )
    return constructor(**arguments)


def _fits(value: Any, annotation: Any) -> bool:
    if annotation is float:
        return hasattr(value, "__float__")
    return hasattr(value, "__index__") if annotation in (int, bool) else True


def build_checked(
    cfg: Mapping[str, Any], registry: Registry, default_args: Mapping[str, Any] | None = None
) -> Any:
    """Build ``cfg``. ``default_args`` are offers: class counts, widths and the like."""
    if not isinstance(cfg, Mapping):
        raise OwcdError(f"A {registry.name} is given as dict(type=...), not as {cfg!r}.")
    settings = dict(cfg)
    return construct(resolve(registry, settings.pop("type", None)), settings, default_args)


def _registry(name: str, location: str, parent: Registry | None = None) -> Registry:
    # mmengine allows one child for each scope, so each kind of our own gets a root of its own.
    parent = Registry(name, scope="mmengine") if parent is None else parent
    return Registry(name, build_checked, parent=parent, scope="owcd", locations=[location])


MODELS = _registry("model", "owcd.algorithms", root.MODELS)
DATASETS = _registry("dataset", "owcd.datasets", root.DATASETS)
TRANSFORMS = _registry("transform", "owcd.augment", root.TRANSFORMS)
HOOKS = _registry("hook", "owcd.engine", root.HOOKS)
EVALUATORS = _registry("evaluator", "owcd.evaluation", root.EVALUATOR)
ASSIGNERS = _registry("assigner", "owcd.models")
REFINERS = _registry("refiner", "owcd.models")
HEADS = _registry("head", "owcd.models")
LOSSES = _registry("loss", "owcd.models")
EXTRA_LOSSES = _registry("extra loss", "owcd.algorithms")
SELECTORS = _registry("selector", "owcd.models")
PRIORS = _registry("prior", "owcd.models")
GROUPERS = _registry("grouper", "owcd.models")
COUNTERS = _registry("class counter", "owcd.clustering")
ALL = (
    *(MODELS, DATASETS, TRANSFORMS, HOOKS, EVALUATORS, ASSIGNERS),
    *(REFINERS, HEADS, LOSSES, SELECTORS, PRIORS, GROUPERS, COUNTERS, EXTRA_LOSSES),
)
