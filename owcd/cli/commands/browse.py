"""Draw some of a config's training images, with the views that its method learns from."""

import argparse
from pathlib import Path

from owcd.cli.run_options import add_config_arguments, config_options
from owcd.errors import OwcdError

MAX_IMAGES = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add = parser.add_argument
    add("-o", "--output-dir", type=Path, default=Path(), metavar="DIR", help="for views.png")
    add("-n", "--show-number", type=int, default=8, metavar="N", help="how many images to show")
    add("--seed", type=int, help="of the split and the views")


def run(arguments: argparse.Namespace) -> None:
    from owcd.engine.config import load_config
    from owcd.training.browse import sample_views
    from owcd.visualization.views import draw_views

    if not 1 <= arguments.show_number <= MAX_IMAGES:
        raise OwcdError(f"--show-number must be from 1 to {MAX_IMAGES}.")
    options = config_options(arguments, **{"randomness.seed": arguments.seed})
    names, views = sample_views(load_config(arguments.config, options), arguments.show_number)
    draw_views(names, views, arguments.output_dir / "views.png")
    print(f"Wrote {arguments.output_dir / 'views.png'}")
