"""The default hooks."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmengine.hooks import Hook

from owcd.engine.checkpoint import list_checkpoints, save_checkpoint
from owcd.errors import OwcdError
from owcd.fileio import runs
from owcd.fileio.atomic import write_json
from owcd.ops.distributed import rank
from owcd.registry import HOOKS

if TYPE_CHECKING:
    from owcd.engine.runner import OpenWorldRunner


@HOOKS.register_module()
class LoggerHook(Hook):
    """Passes progress to the reporter, and each epoch to the log, the history and TensorBoard.

    Args:
        interval: Steps between lines in the log file.
    """

    priority = "VERY_LOW"

    def __init__(self, interval: int = 100) -> None:
        self.interval = interval

    def after_train_iter(
        self, runner: "OpenWorldRunner", batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        runner.reporter.advance(runner.iter + 1, runner.epoch + 1)
        if self.every_n_train_iters(runner, self.interval):
            runner.logger.info(f"step {runner.iter + 1}/{runner.max_iters}")

    def after_train_epoch(self, runner: "OpenWorldRunner") -> None:
        record = runner.history[-1]
        scalars = {name: value for name, value in record.items() if isinstance(value, int | float)}
        runner.logger.info("  ".join(f"{name} {value:.5g}" for name, value in scalars.items()))
        runner.visualizer.add_scalars(scalars, step=record["epoch"])
        if rank() == 0:
            history = {"format_version": runs.FORMAT.version, "epochs": runner.history}
            write_json(Path(runner.work_dir) / "history.json", history)
        runner.reporter.end_epoch(record)


@HOOKS.register_module()
class CheckpointHook(Hook):
    """Saves ``epoch_N.pth``, and only then deletes older ones.

    There is no ``save_best``: choosing a checkpoint by accuracy would use the hidden labels.

    Args:
        max_keep_ckpts: -1 keeps them all.
    """

    priority = "LOW"

    def __init__(self, interval: int = 1, max_keep_ckpts: int = 2) -> None:
        if interval < 1:
            raise OwcdError(f"The checkpoint interval is at least 1 epoch, not {interval}.")
        self.interval, self.max_keep_ckpts = interval, max_keep_ckpts

    def after_train_epoch(self, runner: "OpenWorldRunner") -> None:
        is_last = self.is_last_train_epoch(runner) or runner.train_loop.stop_training
        if not (is_last or self.every_n_epochs(runner, self.interval)) or rank() != 0:
            return
        folder = Path(runner.work_dir)
        saved = folder / f"epoch_{runner.epoch + 1}.pth"
        save_checkpoint(saved, runner.snapshot())
        if self.max_keep_ckpts > 0:
            paths = list_checkpoints(folder)
            for path in paths[: paths.index(saved) + 1][: -self.max_keep_ckpts]:
                path.unlink()
