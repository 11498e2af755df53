import csv
import json
import urllib.request

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from sklearn.datasets import load_digits

from owcd.cli.main import main
from owcd.engine.build import build_split
from owcd.engine.config import as_json, load_config
from owcd.errors import OwcdError
from owcd.fileio.configs import DATA_ROOT
from owcd.fileio.features import write_features
from owcd.fileio.run_groups import group_runs
from owcd.fileio.runs import Run, find_runs
from owcd.visualization import FIGURES, one_run, over_seeds, plot_runs, taxonomy
from owcd.visualization.canvas import STYLE
from owcd.visualization.examples import load_examples
from owcd.visualization.one_run import Subject

# The novel classes 2 and 3 lie in the clusters 3 and 2.
TRUTH = [0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 3]
PREDICTED = [0, 0, 1, 1, 1, 3, 3, 0, 2, 2, 2, 3]
LEVELS = [[cluster % 2, cluster, 2 * cluster + row % 2] for row, cluster in enumerate(PREDICTED)]


@pytest.fixture
def subject(tmp_path, write_run, write_outputs):
    return Subject(
        Run(write_outputs(write_run(tmp_path), TRUTH, PREDICTED, 4, LEVELS, [2, 4, 8])), ""
    )


def groups_in(folder):
    return group_runs(find_runs([folder]).runs)


def test_the_confusion_matrix_has_the_matching_on_its_diagonal(subject):
    (plot,) = one_run.confusion(subject)
    assert plot.header == ["true class", "ant", "bee", "new 2", "new 1"]
    assert plot.rows == [
        *(["ant", 2, 1, 0, 0], ["bee", 0, 2, 0, 0], ["cat", 1, 0, 2, 0], ["dog", 0, 0, 1, 3])
    ]


def test_a_class_without_a_cluster_keeps_its_column(tmp_path, write_run, write_outputs):
    run = Run(write_outputs(write_run(tmp_path), [0, 1, 2, 3, 3], [0, 1, 2, 2, 2], 3))
    (plot,) = one_run.confusion(Subject(run, ""))
    assert plot.header[1:] == ["ant", "bee", "(none)", "new 1"]


def test_sizes_scores_and_pseudo_labels_count_the_rows(subject):
    assert next(one_run.cluster_sizes(subject)).rows == [
        *(("ant", 3, "ant", 2, 3), ("bee", 3, "bee", 2, 2)),
        *(("new 1", 3, "dog", 3, 4), ("new 2", 3, "cat", 2, 3)),
    ]
    bins = [row for row in next(one_run.pu_scores(subject)).rows if any(row[2:])]
    assert bins == [(0.1, 0.125, 0, 6), (0.9, 0.925, 5, 1)]
    best = next(one_run.pseudo_labels(subject)).rows[:2]
    assert best == [("class", "bee", 100), ("class", "dog", 75)]


def test_the_affinity_matrix_is_ordered_and_scaled_as_in_the_paper(subject):
    (plot,) = taxonomy.affinity(subject)
    assert plot.header[1:] == ["ant", "dog", "bee", "cat"]
    assert plot.rows == [[0, 2, 3, 0, 1], [1, 1, 1, 2, 2]]
    drawn = plot.figure.axes[0].images[0].get_array()
    assert np.allclose(drawn, [[1, 1, 0, 1 / 2], [1 / 2, 1 / 3, 1, 1]])


def test_the_tree_shows_every_leaf_once_with_its_surest_rows(subject, monkeypatch):
    monkeypatch.setattr(taxonomy, "LEAVES_PER_PAGE", 4)
    asked = []
    pages = list(
        taxonomy.tree(subject, lambda rows: asked.append(rows) or np.zeros((len(rows), 2, 2, 3)))
    )
    assert [page.name for page in pages] == ["tree_01", "tree_02"]
    assert sorted(row[2] for page in pages for row in page.rows) == [f"fine {n}" for n in range(8)]
    assert pages[0].rows[1] == ("coarse 0", "ant", "fine 1", 2, "ant", 50, "107 101")
    assert asked[1] == [7, 1] and sorted(sum(asked, [])) == list(range(12))
    assert next(taxonomy.superclasses(subject)).rows == [
        *(("coarse 0", "ant", 3), ("coarse 0", "new 1", 3)),
        *(("coarse 1", "bee", 3), ("coarse 1", "new 2", 3)),
    ]


def test_curves_hold_the_mean_and_deviation_over_seeds(tmp_path, write_run):
    for seed, score in enumerate([50, 52, 57]):
        write_run(tmp_path / str(seed), seed, score)
    (plot,) = over_seeds.learning_curves(groups_in(tmp_path))
    values = {row[1:3]: row[3:] for row in plot.rows}
    assert values["all", 2] == pytest.approx((53, 13**0.5, 3)) and ("all", 1) not in values
    assert values["loss", 1] == (3, 1, 3)
    (plot,) = over_seeds.neural_collapse(groups_in(tmp_path))
    assert plot.rows == [("mine/base", "equiangularity", 2, *map(pytest.approx, (0.2, 0.1, 3)))]


@pytest.mark.parametrize(
    "points, expected",
    [
        ([{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 2, "b": 1}, {"a": 2, "b": 2}], ["b", "a"]),
        ([{"a": 0.1, "b": 0.1}, {"a": 0.3, "b": 0.3}], ["a+b"]),
        ([{"a": [0.2, 1]}, {"a": [0.4, 1]}, {"a": [0.2, 1, 2]}], ["a[0]"]),
        ([{}, {"model.num_classes": 6}], ["model.num_classes"]),
        ([{"a": "x"}, {"a": "y"}], []),
        ([{"a": True}, {"a": False}], []),
    ],
)
def test_the_swept_settings_are_found(tmp_path, write_run, points, expected):
    for number, settings in enumerate(points):
        write_run(tmp_path / str(number), settings=settings)
    sweeps = over_seeds.find_sweeps(groups_in(tmp_path))
    assert ["+".join(sweep.keys) for sweep in sweeps] == expected


def test_sensitivity_has_a_line_for_each_other_setting(tmp_path, write_run):
    for kind, offset in (("x", 0), ("y", 20)):
        for rate in (10, 2):
            write_run(tmp_path / f"{kind}{rate}", 0, rate + offset, {"kind": kind, "rate": rate})
    (plot,) = over_seeds.sensitivity(groups_in(tmp_path))
    assert [(row[1], row[2], row[4]) for row in plot.rows if row[3] == "all"] == [
        *(("mine/base kind=x", 2, 2), ("mine/base kind=x", 10, 10)),
        *(("mine/base kind=y", 2, 22), ("mine/base kind=y", 10, 30)),
    ]


def test_every_figure_is_written_and_names_stay_text(tmp_path, write_run, write_outputs, capsys):
    names = [r"$\broken{$", "=1+1", "_cat", "ñandú"]
    folder = write_run(tmp_path / "run", settings={"name": r"_$\x$"}, classes=names)
    write_outputs(folder, TRUTH, PREDICTED, 4, LEVELS, [2, 4, 8])
    assert main(["plot", str(folder), "-o", str(tmp_path / "out")]) == 0
    assert "drawn without images" in capsys.readouterr().out
    for name in set(FIGURES) - {"sensitivity"}:
        assert (tmp_path / "out" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        with Image.open(tmp_path / "out" / f"{name}.png") as image:
            assert np.asarray(image).std() > 5
    with (tmp_path / "out" / "confusion.csv").open(encoding="utf-8-sig") as stream:
        assert [row[0] for row in csv.reader(stream)][1:] == [names[0], "'=1+1", *names[2:]]


def test_two_hundred_names_do_not_overlap(tmp_path, write_run, write_outputs):
    names, rows = [f"Warbler number {number}" for number in range(200)], np.arange(200)
    run = Run(write_outputs(write_run(tmp_path, classes=names), rows, rows, 200))
    with rc_context(STYLE):
        (plot,) = one_run.confusion(Subject(run, ""))
        FigureCanvasAgg(plot.figure)
        plot.figure.get_layout_engine().execute(plot.figure)
    axes = plot.figure.axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == names
    points_for_each = axes.get_window_extent().height / plot.figure.dpi * 72 / 200
    assert points_for_each >= axes.get_yticklabels()[0].get_fontsize() >= 6


def test_rows_without_true_classes_are_drawn_by_cluster(tmp_path, write_run, write_outputs):
    write_outputs(write_run(tmp_path), [-1] * 12, PREDICTED, 4, LEVELS, [2, 4, 8])
    subject = Subject(Run(tmp_path), "")
    assert not [*one_run.confusion(subject), *one_run.pseudo_labels(subject)]
    assert next(one_run.cluster_sizes(subject)).rows[0] == ("ant", 3, "", 0, None)
    assert next(one_run.tsne(subject)).rows[5][3:] == ("", "new 2")
    assert next(taxonomy.affinity(subject)).rows[0] == [0, 3, 3, 0, 0]


def test_protocols_get_figures_of_their_own(tmp_path, write_run):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", metrics={"protocol": "orca"})
    written = plot_runs([tmp_path], tmp_path / "out", ["scores"])
    assert [path.name for path in written] == ["scores.png", "scores_2.png"]


def test_bad_requests_and_files_are_named(subject, tmp_path):
    with pytest.raises(OwcdError, match="Did you mean 'tsne'"):
        plot_runs([tmp_path], tmp_path, ["t-sne"])
    (tmp_path / "outputs.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(OwcdError, match="outputs.npz is missing or damaged"):
        plot_runs([tmp_path], tmp_path, ["confusion"])


def run_of(folder, write_run, config):
    """Return a run that holds the real split of ``config``, and its unlabelled rows."""
    record = build_split(config).record()
    (write_run(folder, settings=as_json(config)) / "split.json").write_text(json.dumps(record))
    return Run(folder), record["unlabelled"]


def test_examples_are_the_rows_own_images_and_nothing_is_imported(tmp_path, write_run):
    config = load_config("tida/digits")
    config["custom_imports"]["imports"] = ["a_module_that_does_not_exist"]
    run, unlabelled = run_of(tmp_path, write_run, config)
    tile = Image.fromarray(load_examples(run)([9, 3])[1]).convert("L").resize((8, 8))
    assert np.corrcoef(np.ravel(tile), load_digits().data[unlabelled[3]])[0, 1] > 0.95
    run.split["fingerprint"] = "other"
    with pytest.raises(OwcdError, match="not the one"):
        load_examples(run)


def test_a_run_on_features_takes_its_examples_from_the_photos(tmp_path, write_run):
    paths = [f"{shade}.png" for shade in range(8)]
    for shade, path in enumerate(paths):
        Image.new("L", (9, 5), shade).save(tmp_path / path)
    write_features(tmp_path / "f.npz", np.eye(8), np.arange(8) % 2, paths=paths)
    options = {DATA_ROOT: str(tmp_path / "f.npz"), "split.known_classes": 1}
    run, unlabelled = run_of(tmp_path, write_run, load_config("tida/adapter_cifar100", options))
    assert load_examples(run, photos=tmp_path)([0, 1])[:, 0, 0, 0].tolist() == unlabelled[:2]
    with pytest.raises(OwcdError, match="--images"):
        load_examples(run)


def test_a_missing_dataset_is_not_downloaded(tmp_path, write_run, monkeypatch):
    monkeypatch.setattr(urllib.request, "urlopen", lambda *_, **__: pytest.fail("downloaded"))
    config = as_json(load_config("tida/r18_cifar10", {DATA_ROOT: str(tmp_path)}))
    with pytest.raises(OwcdError, match="Found no data"):
        load_examples(Run(write_run(tmp_path, settings=config)))
