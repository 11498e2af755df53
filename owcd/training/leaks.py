"""Keep labels that this run hides from reaching it through another run's weights."""

from pathlib import Path

from owcd.datasets import Split
from owcd.engine import Reporter
from owcd.engine.checkpoint import Checkpoint
from owcd.engine.config import as_json
from owcd.errors import OwcdError
from owcd.fileio.cells import name_key
from owcd.fileio.runs import read_record
from owcd.structures import Config


def check_no_leak(
    cfg: Config, split: Split, checkpoint: Checkpoint, source: Path, reporter: Reporter
) -> None:
    """Refuse a ``checkpoint`` that learnt from labels which ``split`` scores on."""
    meta = checkpoint["meta"]
    learnt_labels = any(meta.get("task", {}).get("labelled_counts", ()))
    if not learnt_labels or meta["config"]["model"]["type"] == "SimCLR":
        return
    if meta.get("split_fingerprint") == split.fingerprint:
        return
    theirs, ours = (each["train_dataloader"]["dataset"] for each in (meta["config"], as_json(cfg)))
    record = _record(source, meta)
    # The datasets' types say nothing, since two of them may hold the same images.
    their_classes = record.get("known_classes", split.class_names)
    if not set(map(name_key, their_classes)) & set(map(name_key, split.class_names)):
        reporter.say(f"{source} learnt from other classes. Make sure that it shares no image.")
        return
    hidden = {
        row
        for part, key in split.answers.items()
        for row in key.indices[key.labels >= 0].tolist()
        if part != "test"
    }
    # Row numbers can be compared only within one copy of the data.
    comparable = "labelled" in record and _rows_source(theirs) == _rows_source(ours)
    leaked = hidden & set(record["labelled"]) if comparable else hidden
    if not leaked:
        return
    fault = (
        f"{source} was trained on another split (seed {meta['config']['randomness']['seed']}, "
        f"split={meta['config']['split']}), so it "
        f"{f'has seen {len(leaked):,} of' if comparable else 'may have seen'} the labels that "
        "this run hides."
    )
    if not cfg.get("allow_label_leak"):
        raise OwcdError(
            f"{fault} Give this run that split, with split.seed or split.file. If the images are "
            "really others, set allow_label_leak=True."
        )
    reporter.warn(fault)


def _rows_source(dataset: Config) -> Config:
    """Return the settings of a ``dataset`` that may decide which image has which row number."""
    return {key: value for key, value in dataset.items() if key not in ("image_size", "in_memory")}


def _record(source: Path, meta: Config) -> Config:
    """Return the ``split.json`` beside a checkpoint, if it is the checkpoint's own."""
    path = (source if source.is_dir() else source.parent) / "split.json"
    record = read_record(path) if path.is_file() else {}
    return record if record.get("fingerprint") == meta.get("split_fingerprint") else {}
