"""The files that a run ends with."""

from pathlib import Path
from typing import Any

import numpy as np

from owcd.engine.runner import OpenWorldRunner
from owcd.engine.scoring import Scorer
from owcd.evaluation.diagnostics import describe_collapse
from owcd.evaluation.taxonomy import build_taxonomy, level_names
from owcd.fileio import runs
from owcd.fileio.atomic import atomic_write, without_nan, write_json
from owcd.fileio.tables import write_csv
from owcd.models import HierarchicalHead
from owcd.ops.distributed import rank, world_size
from owcd.ops.matching import match_clusters


def finish_run(runner: OpenWorldRunner, scorer: Scorer, epoch: int) -> dict[str, Any]:
    """Write and report the results of the last scoring, and return ``metrics.json``'s content."""
    metrics = _metrics(runner, scorer, epoch)
    names = _cluster_names(scorer, runner.algorithm.task.num_classes)
    taxonomy, level_columns = _write_taxonomy(runner, scorer, names)
    if rank() == 0:
        folder = Path(runner.work_dir)
        for part in scorer.outputs:
            name = "predictions" if part == metrics["scored_on"] else f"predictions_{part}"
            _write_predictions(folder / f"{name}.csv", scorer, part, names, level_columns)
        _write_outputs(folder / "outputs.npz", scorer)
        # Last, so that its presence marks a finished run.
        write_json(folder / "metrics.json", metrics)
    runner.reporter.results(metrics, taxonomy)
    for message in metrics["warnings"]:
        runner.logger.warning(message)
        runner.reporter.warn(message)
    return metrics


def _metrics(runner: OpenWorldRunner, scorer: Scorer, epoch: int) -> dict[str, Any]:
    settings, task = runner.settings, runner.algorithm.task
    predicted = scorer.outputs["unlabelled"]["predicted"]
    sizes = [size for size in scorer.class_sizes.tolist() if size]
    collapse = describe_collapse(predicted, task.num_classes, task.num_known)
    return without_nan(
        {
            "format_version": runs.FORMAT.version,
            **scorer.evaluator.headline(scorer.scores),
            "epoch": epoch,
            "seed": runner.seed,
            **runner.notes,
            "config": settings["name"],
            "method": type(runner.algorithm).__name__,
            "predicted_by": runner.algorithm.predicted_by,
            "stopped_early": epoch < runner.max_epochs and runner.train_loop.stop_training,
            "smoke": settings["smoke"],
            "num_classes": task.num_classes,
            "sizes": scorer.split.sizes(),
            "official_size": scorer.split.official_size,
            "scores": scorer.scores,
            "imbalance": max(sizes, default=1) / min(sizes, default=1),
            "diagnostics": scorer.diagnostics,
            # A few steps are not expected to spread over the classes.
            "warnings": [collapse] if collapse and not settings["smoke"] else [],
            "train_seconds": sum(record["seconds"] for record in runner.history)
            + runner.notes.get("earlier_stage_seconds", 0.0),
            "device": runner.device.type,
            "processes": world_size(),
        }
    )


def _cluster_names(scorer: Scorer, num_classes: int) -> list[str]:
    """Name known clusters by their class, and new ones by number and by the class they match."""
    outputs, split = scorer.outputs["unlabelled"], scorer.split
    num_known = split.data.num_known
    rows = (outputs["truth"] >= 0) & (outputs["predicted"] >= num_known)
    matches = match_clusters(outputs["truth"][rows], outputs["predicted"][rows])
    return split.class_names[:num_known] + [
        f"new {cluster - num_known + 1}"
        + (f" ({split.class_names[matches[cluster]]})" if cluster in matches else "")
        for cluster in range(num_known, num_classes)
    ]


def _write_predictions(
    path: Path, scorer: Scorer, part: str, cluster_names: list[str], level_columns: list[str]
) -> None:
    outputs, answers = scorer.outputs[part], scorer.split.answers[part]
    predicted, truth = outputs["predicted"].tolist(), outputs["truth"].tolist()
    columns = {
        "index": outputs["indices"].tolist(),
        **({} if answers.paths is None else {"path": answers.paths}),
        "predicted": predicted,
        "predicted_name": [cluster_names[cluster] for cluster in predicted],
        "confidence": outputs["confidence"].astype(float).round(4).tolist(),
        "truth": truth,
        "truth_name": [scorer.split.class_names[label] if label >= 0 else "" for label in truth],
        **{name: outputs["levels"][:, level].tolist() for level, name in enumerate(level_columns)},
    }
    write_csv(path, list(columns), sorted(zip(*columns.values(), strict=True)))


def _write_outputs(path: Path, scorer: Scorer) -> None:
    arrays: dict[str, Any] = {
        f"{part}_{key}": values.astype(np.float16) if key == "features" else values
        for part, outputs in scorer.outputs.items()
        for key, values in outputs.items()
    }
    with atomic_write(path) as stream:
        np.savez(stream, format_version=runs.FORMAT.version, prototypes=scorer.prototypes, **arrays)


def _write_taxonomy(
    runner: OpenWorldRunner, scorer: Scorer, cluster_names: list[str]
) -> tuple[dict[str, Any] | None, list[str]]:
    """Write the tree of all training rows, if the method has one; return it and its levels."""
    head = getattr(runner.algorithm.predictor, "head", None)
    if "levels" not in scorer.outputs["unlabelled"] or not isinstance(head, HierarchicalHead):
        return None, []
    levels = runner.algorithm.infer_all(runner.data.inputs)["levels"].cpu().numpy()
    affinities = [head.affinity(level).detach().cpu().numpy() for level in range(len(head.sizes))]
    taxonomy = build_taxonomy(levels, head.sizes, head.target_level, affinities, cluster_names)
    columns = level_names(len(head.sizes), head.target_level)
    if rank() == 0:
        split, folder = scorer.split, Path(runner.work_dir)
        indices = split.labelled_indices.tolist() + split.answers["unlabelled"].indices.tolist()
        rows = sorted(zip(indices, *levels.T.tolist(), strict=True))
        write_csv(folder / "taxonomy.csv", ["index", *columns], rows)
        write_json(folder / "taxonomy.json", taxonomy)
    return taxonomy, columns
