"""Score a checkpoint on the split that it was trained on."""

import argparse

from owcd.cli.run_options import (
    add_config_arguments,
    add_launch_arguments,
    add_speed_arguments,
    config_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("checkpoint", help="an epoch_N.pth, or a run folder for its latest")
    add_launch_arguments(parser)
    add_speed_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from owcd.apis.train import evaluate, load_config
    from owcd.cli.run_reporter import terminal_reporter

    options = config_options(
        arguments, work_dir=arguments.work_dir, launcher=arguments.launcher, amp=arguments.amp
    )
    cfg = load_config(arguments.config, options)
    with terminal_reporter() as reporter:
        evaluate(cfg, arguments.checkpoint, reporter)
