"""The options that the commands which take a config share."""

import argparse
import re
from pathlib import Path
from typing import Any


class _KeyValues(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Any, option: Any = None
    ) -> None:
        for pair in values:
            if "=" not in pair:
                parser.error(f"{option} takes KEY=VALUE, not '{pair}'")
        setattr(namespace, self.dest, [*getattr(namespace, self.dest), *values])


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or a shipped one such as trailer/digits")
    parser.add_argument("--data-root", metavar="DIR", help="where the dataset lies")
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action=_KeyValues,
        default=[],
        metavar="KEY=VALUE",
        help="override config values, such as model.refiner.type=NNPURefiner or key=[1,2]",
    )


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    """`owcd.cli.main` applies it."""
    parser.add_argument(
        "--device", metavar="NAME", help="cpu, cuda or cuda:N (default: a GPU if one works)"
    )


def add_speed_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_argument(parser)
    parser.add_argument(
        "--amp",
        action=argparse.BooleanOptionalAction,
        help="run the backbone in bfloat16, or all in float32 (default: bfloat16 if a GPU has it)",
    )


def add_launch_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", metavar="DIR", help="the folder for logs and results")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, help=argparse.SUPPRESS)


def add_import_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--custom-imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="a module or .py file whose plug-ins a trained model needs; may be repeated",
    )


def import_plugins(arguments: argparse.Namespace) -> None:
    for module in getattr(arguments, "custom_imports", ()):
        from owcd.engine.config import import_custom_modules

        file = Path(module) if module.endswith(".py") else None
        wanted = dict(imports=[module if file is None else file.stem], allow_failed_imports=False)
        import_custom_modules(wanted, None if file is None else file.resolve().parent)


def parse_value(text: str) -> Any:
    """Read a value as OpenMMLab's tools do. ``dict(type='X', key=1)`` works too."""
    import ast

    from mmengine.config import DictAction

    from owcd.errors import OwcdError

    def literal(node: ast.expr) -> Any:
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "dict":
            return {keyword.arg: literal(keyword.value) for keyword in node.keywords}
        if isinstance(node, ast.List | ast.Tuple):
            return [literal(element) for element in node.elts]
        return ast.literal_eval(node)

    def with_spaces(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(with_spaces, value))
        return value.replace("\0", " ") if isinstance(value, str) else value

    try:
        if text.lstrip("[").startswith(("dict(", "{")):
            return literal(ast.parse(text, mode="eval").body)
        if text.lower() in ("none", "null"):
            return None
        # mmengine drops every space, those within a path or a class's name too.
        hidden = re.sub(r"(?<=[^,\[( ]) +(?=[^,\]) ])", lambda gap: "\0" * len(gap[0]), text)
        return with_spaces(DictAction._parse_iterable(hidden))
    except (AssertionError, SyntaxError, ValueError) as error:
        raise OwcdError(f"Cannot read the value {text}. Check its quotes and brackets.") from error


def config_options(arguments: argparse.Namespace, **flags: Any) -> dict[str, Any]:
    """Return the overrides that ``arguments`` ask for, and those ``flags`` that are set."""
    pairs = (pair.split("=", 1) for pair in arguments.cfg_options)
    options = {key: parse_value(text) for key, text in pairs}
    flags["train_dataloader.dataset.data_root"] = arguments.data_root
    return options | {key: value for key, value in flags.items() if value is not None}
