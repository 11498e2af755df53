"""Time a training step beside the bare network."""

import argparse
import json

from owcd.cli.run_options import add_config_arguments, add_speed_arguments, config_options
from owcd.fileio.problems import count_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON alone on standard output")
    add_speed_arguments(parser)
    parser.add_argument("--repeats", type=int, default=5, help="timings to take the median of")
    parser.add_argument("--full-batch", action="store_true", help="keep the batch on a CPU too")
    parser.add_argument(
        "--pool-factor", type=int, default=1, metavar="N", help="repeat the unlabelled rows N times"
    )


def run(arguments: argparse.Namespace) -> None:
    from owcd.cli.run_reporter import terminal_reporter
    from owcd.engine.config import load_config
    from owcd.training.benchmark import benchmark

    cfg = load_config(arguments.config, config_options(arguments, amp=arguments.amp))
    with terminal_reporter(stderr=True) as reporter:
        found = benchmark(
            cfg, reporter, arguments.repeats, arguments.full_batch, arguments.pool_factor
        )
    if arguments.json:
        print(json.dumps(found, indent=2))
        return
    print(
        f"{found['config']}, batch {found['batch_size']}, {found['unlabelled_rows']:,} unlabelled "
        f"rows, on {found['device']} with {count_of(found['threads'], 'thread')}\n"
        f"step          {found['step_seconds']:.4f} s ({found['overhead_percent']:+.1f}%)\n"
        f"bare network  {found['bare_network_seconds']:.4f} s ({found['bare_network_layout']})\n"
        f"peak memory   {found['peak_memory_mb']:,.0f} MB"
    )
    for name, share in found["shares_percent"].items():
        if share >= 0.05:
            print(f"{share:6.1f}%  {name}")
