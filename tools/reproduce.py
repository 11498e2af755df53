"""Check, time and reproduce the CIFAR-10 results on a GPU, in short stages.

Run the same command until it says that all is done: finished stages are skipped, and training
goes on from its last epoch. Everything is kept in the output folder, summary.json first.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from owcd.fileio.atomic import write_json  # noqa: E402

PAPER_EPOCHS = 200
# Named one by one, since other test files import packages that a GPU machine may lack.
CUDA_TESTS = ["tests/algorithms/test_devices.py", "tests/encoders/test_precision_and_frame.py"]
FAST = ["compile=True", "cuda_graph=True"]
# A checkpoint takes a tenth as long as an epoch on a quick GPU.
RARE_CHECKS = ["train_cfg.val_interval=10", "default_hooks.checkpoint.interval=10"]
BENCHMARKS = {
    "float32": ["--no-amp"],
    "bfloat16": ["--amp"],
    "cuda_graphs": ["--amp", "--cfg-options", *FAST],
}


class Stage(NamedTuple):
    name: str
    command: list[str]
    prints_json: bool = False
    result_file: Path | None = None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", default="data", help="where CIFAR-10 lies")
    parser.add_argument("--out", type=Path, default=Path("work_dirs/reproduce"))
    parser.add_argument("--minutes", type=float, default=9, help="stop after this long")
    parser.add_argument("--only", nargs="+", default=[""], help="stages that start with these")
    for method in ("simclr", "trailer", "tida"):
        parser.add_argument(f"--{method}-epochs", type=int, default=PAPER_EPOCHS, metavar="N")
    parser.add_argument("--cfg-options", nargs="+", default=[], help="for the training stages")
    parser.add_argument("--smoke", action="store_true", help="try every stage in a few steps")
    arguments = parser.parse_args()
    arguments.out = (arguments.out / "smoke" if arguments.smoke else arguments.out).resolve()
    return arguments


def stages(arguments: argparse.Namespace) -> Iterator[Stage]:
    data = ["--data-root", str(Path(arguments.data_root).resolve())]
    yield Stage("tests", ["pytest", "-q", "-n", "4", "-m", "cuda", *CUDA_TESTS])

    few = ["--repeats", "1", "--cfg-options", "train_dataloader.batch_size=8"]
    for method in ("trailer", "tida"):
        for name, options in BENCHMARKS.items():
            if arguments.smoke and name != "bfloat16":
                continue  # compiling for a CPU takes minutes
            command = ["owcd", "benchmark", f"{method}/r18_cifar10", "--json", *data, *options]
            yield Stage(f"benchmark_{method}_{name}", command + few * arguments.smoke, True)

    # A shorter run shortens its warm-up and its ramp in proportion.
    phase = max(1, round(15 * arguments.trailer_epochs / PAPER_EPOCHS))
    warm_up = max(1, round(10 * arguments.tida_epochs / PAPER_EPOCHS))
    schedules = {
        "trailer": [
            f"pretrained.folder={arguments.out / 'pretrained'}",
            f"pretrained.options.train_cfg.max_epochs={arguments.simclr_epochs}",
            "pretrained.options.default_hooks.checkpoint.interval=10",
            f"train_cfg.max_epochs={arguments.trailer_epochs}",
            f"model.warmup_epochs={phase}",
            f"model.ramp_epochs={phase}",
        ],
        "tida": [
            f"train_cfg.max_epochs={arguments.tida_epochs}",
            f"param_scheduler.0.end={warm_up}",
            f"param_scheduler.1.begin={warm_up}",
        ],
    }
    for method, schedule in schedules.items():
        folder = arguments.out / method
        command = ["owcd", "train", f"{method}/r18_cifar10", *data, "--amp"]
        command += ["--smoke"] * arguments.smoke + ["--resume"] * any(folder.glob("epoch_*.pth"))
        command += ["--work-dir", str(folder), "--cfg-options", *schedule]
        command += [] if arguments.smoke else [*FAST, *RARE_CHECKS]
        command += arguments.cfg_options
        yield Stage(f"train_{method}", command, result_file=folder / "metrics.json")


def run_stage(stage: Stage, log: Path, seconds: float) -> Any:
    """Return the stage's result, or raise if it fails or runs out of time."""
    with log.open("a") as stream:
        done = subprocess.run(
            [sys.executable, "-m", *stage.command],
            cwd=ROOT,
            stdout=subprocess.PIPE if stage.prints_json else stream,
            stderr=stream,
            timeout=seconds,
            check=True,
        )
    if stage.prints_json:
        return json.loads(done.stdout)
    if stage.result_file is not None:
        return json.loads(stage.result_file.read_text())
    return log.read_text("utf-8").splitlines()[-1]


def main() -> int:
    arguments = parse_arguments()
    deadline = time.monotonic() + 60 * arguments.minutes
    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / "summary.json"
    summary = json.loads(path.read_text()) if path.exists() else {}
    failed = False
    for stage in stages(arguments):
        if stage.name in summary or not stage.name.startswith(tuple(arguments.only)):
            continue
        log = arguments.out / f"{stage.name}.log"
        print(f"{stage.name}: running, with its output in {log}", flush=True)
        try:
            result = run_stage(stage, log, deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            print("Time is up. Run the same command again to go on.")
            return 3
        except subprocess.CalledProcessError:
            # The other stages may still work, and time on a GPU is dear.
            ending = log.read_text("utf-8", errors="replace").splitlines()[-15:]
            print(f"{stage.name} failed:", *ending, sep="\n  ")
            failed = True
            continue
        summary[stage.name] = {"command": stage.command, "result": result}
        write_json(path, summary)
    print("Some stages failed." if failed else f"All done. See {path}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
