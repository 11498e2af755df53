"""Train a method from a config."""

import argparse

from owcd.cli.run_options import (
    add_config_arguments,
    add_launch_arguments,
    add_speed_arguments,
    config_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_launch_arguments(parser)
    add_speed_arguments(parser)
    parser.add_argument("--seed", type=int, help="of the weights, the batches and the split")
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        metavar="PATH",
        help="go on from a checkpoint or run folder; by default, from the work dir's latest",
    )
    for flag, text in (
        ("--smoke", "run a few small steps of every phase, pre-training included"),
        ("--tensorboard", "log for TensorBoard too"),
        ("--no-validate", "score the last epoch only"),
    ):
        parser.add_argument(flag, action="store_const", const=True, help=text)


def run(arguments: argparse.Namespace) -> None:
    from owcd.apis.train import load_config, train
    from owcd.cli.run_reporter import terminal_reporter

    flags = ("work_dir", "launcher", "amp", "smoke")
    options = config_options(arguments, **{flag: getattr(arguments, flag) for flag in flags})
    if arguments.seed is not None:
        options["randomness.seed"] = arguments.seed
    if arguments.resume is not None:
        options["resume"] = True if arguments.resume == "auto" else arguments.resume
    cfg = load_config(arguments.config, options)
    if arguments.tensorboard:
        cfg["visualizer"]["vis_backends"].append(dict(type="TensorboardVisBackend"))
    if arguments.no_validate:
        cfg["train_cfg"]["val_interval"] = cfg["train_cfg"]["max_epochs"]
    with terminal_reporter() as reporter:
        train(cfg, reporter)
