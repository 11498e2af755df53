"""Print a config with its bases, defaults and overrides resolved.

The output is itself a config, which can be saved and trained from.
"""

import argparse

from owcd.cli.run_options import add_config_arguments, config_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from owcd.engine.config import as_python, load_config

    print(as_python(load_config(arguments.config, config_options(arguments))), end="")
