import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

from owcd.apis.compare import compare
from owcd.cli.main import main
from owcd.comparison.formats import as_latex, as_markdown, markdown_text, notes
from owcd.comparison.spread import paired_difference
from owcd.engine.config import as_json, load_config
from owcd.errors import OwcdError
from owcd.evaluation.published import published_row, published_rows
from owcd.fileio.configs import DATA_ROOT


def test_seeds_are_pooled_with_their_sample_deviation(tmp_path, write_run):
    for seed, score in enumerate([50, 52, 57]):
        incidental = {"train_cfg.val_interval": seed + 1, "work_dir": f"place_{seed}"}
        write_run(tmp_path / f"seed_{seed}", seed, score, incidental)
    (group,) = compare([tmp_path, tmp_path / "seed_0"])["groups"]
    assert (group["n"], group["seeds"], group["notes"]) == (3, [0, 1, 2], [])
    assert group["all"] == {"mean": 53, "std": pytest.approx(13**0.5), "values": [50, 52, 57]}
    assert (group["known"]["mean"], group["novel"]["mean"]) == (63, 43)


@pytest.mark.parametrize(
    "other, same_table",
    [
        (dict(metrics={"protocol": "orca"}), False),
        (dict(metrics={"scored_on": "test"}), False),
        (dict(classes=["ant", "cat", "bee", "dog"]), False),
        (dict(settings={"smoke": True}), False),
        (dict(settings={"train_dataloader.dataset.file": "other.npz"}), False),
        (dict(metrics={"epoch": 1}), True),
        (dict(settings={"model.refiner.mixup_weight": 0.3}), True),
    ],
)
def test_unlike_runs_are_never_pooled(tmp_path, write_run, other, same_table):
    write_run(tmp_path / "a", 0)
    write_run(tmp_path / "b", 1, **other)
    first, second = compare([tmp_path])["groups"]
    assert first["n"] == second["n"] == 1 and first["label"] != second["label"]
    assert (first["benchmark"] == second["benchmark"]) == same_table


def test_one_seed_with_two_splits_means_two_datasets(tmp_path, write_run):
    write_run(tmp_path / "a", settings={DATA_ROOT: "png"})
    split = write_run(tmp_path / "b", settings={DATA_ROOT: "jpeg"}) / "split.json"
    split.write_text(split.read_text().replace("split-0", "other"))
    groups = compare([tmp_path])["groups"]
    assert [group["differences"] for group in groups] == [{DATA_ROOT: "png"}, {DATA_ROOT: "jpeg"}]


def test_a_repeated_seed_counts_once_and_outdated_results_not_at_all(tmp_path, write_run):
    write_run(tmp_path / "a", score=50)
    write_run(tmp_path / "a" / "earlier_20260101", seed=5)
    write_run(tmp_path / "b", score=90)
    (group,) = compare([tmp_path])["groups"]
    assert group["all"]["values"] == [50] and "seed 0 counts once" in group["notes"][0]


def test_missing_seeds_are_named(tmp_path, write_run):
    for seed in (0, 1):
        write_run(tmp_path / "a" / f"seed_{seed}", seed)
    write_run(tmp_path / "a" / "seed_2", 2, done=False)
    write_run(tmp_path / "b" / "seed_0", 0, settings={"model.refiner": None})
    (tmp_path / "sweep.json").write_text(json.dumps({"runs": ["a/seed_0", "b/seed_3"]}))
    comparison = compare([tmp_path])
    assert [group["missing_seeds"] for group in comparison["groups"]] == [[2], [1, 3]]
    assert notes(comparison) == [
        "mine/base refiner=VPURefiner: missing seed 2.",
        "mine/base refiner=None: missing seeds 1, 3.",
        f"Not finished: {tmp_path / 'a' / 'seed_2'}",
        f"Not started: {tmp_path / 'b' / 'seed_3'}",
    ]


def test_labels_and_notes_say_what_differs(tmp_path, write_run):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", settings={"model.refiner": {"type": "NNPURefiner", "beta": 0}})
    write_run(tmp_path / "c", settings={"model.head.variant": "rotation"})
    write_run(tmp_path / "d", settings={"name": "mine/other", "model.refiner.mixup_weight": 1})
    comparison = compare([tmp_path])
    assert [group["label"] for group in comparison["groups"]] == [
        *("mine/base", "mine/base refiner=NNPURefiner", "mine/base head.variant=rotation"),
        "mine/other",
    ]
    assert notes(comparison) == [
        "mine/other differs from mine/base in model.refiner.mixup_weight (1, not 0.03)."
    ]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(-50, 50), min_size=2, max_size=6, unique=True))
def test_a_paired_difference_is_a_paired_t_test(gaps):
    reference = {seed: 50.0 + 7 * seed for seed in range(len(gaps) + 1)}
    figures = {seed: reference[seed] + gap / 10 for seed, gap in enumerate(gaps)}
    found = paired_difference(figures, reference)
    test = stats.ttest_rel(list(figures.values()), list(reference.values())[:-1])
    interval = (found["mean"] - found["margin"], found["mean"] + found["margin"])
    assert interval == pytest.approx(tuple(test.confidence_interval()), abs=1e-9)
    assert found["within_noise"] == (test.pvalue >= 0.05)


def test_one_shared_seed_gives_no_verdict():
    assert paired_difference({0: 3.0, 1: 9.0}, {0: 1.0})["within_noise"] is None
    assert paired_difference({0: 3.0}, {1: 1.0}) is None


@pytest.fixture
def write_shipped(write_run):
    def write(folder, name, options=None, metrics=None):
        config = as_json(load_config(name, options))
        if config["first_stage"]:
            first = as_json(load_config("/".join(config["first_stage"].split("/")[1:-1])))
            config["val_evaluator"] = first["val_evaluator"]
            config["split"] = {**first["split"], "seed": 0}
            config["train_dataloader"]["dataset"] = first["train_dataloader"]["dataset"]
        evaluator = {key: config["val_evaluator"][key] for key in ("protocol", "scored_on")}
        return write_run(folder, settings=config, metrics={**evaluator, **(metrics or {})})

    return write


@pytest.mark.parametrize("name", published_rows())
def test_a_shipped_config_gets_its_published_row(tmp_path, write_shipped, name):
    (group,) = compare([write_shipped(tmp_path, name, {DATA_ROOT: "elsewhere"})])["groups"]
    assert group["published"] == published_row(name)
    assert not [note for note in group["notes"] if "shipped recipe" in note]


@pytest.mark.parametrize(
    "options, metrics, shown, words",
    [
        ({"smoke": True}, {}, False, ""),
        ({"split.labelled_fraction": 0.2}, {}, False, "split.labelled_fraction"),
        ({"split.imbalance": 10}, {}, False, "split.imbalance"),
        ({"model.num_classes": 12}, {}, False, "model.num_classes"),
        ({"val_evaluator.protocol": "gcd"}, {}, False, "protocol trssl"),
        ({}, {"official_size": False}, False, "official size"),
        ({"train_cfg.max_epochs": 3}, {}, True, "these change train_cfg.max_epochs"),
    ],
)
def test_the_published_row_stands_only_where_it_applies(
    tmp_path, write_shipped, options, metrics, shown, words
):
    comparison = compare([write_shipped(tmp_path, "trailer/r18_cifar10", options, metrics)])
    assert ("| published: " in as_markdown(comparison)) == shown
    assert words in " ".join(notes(comparison))


def test_compare_needs_no_torch(tmp_path, write_shipped):
    write_shipped(tmp_path, "trailer/r18_cifar10")
    code = "import sys; from owcd.cli.main import main; main(); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", code, "compare", str(tmp_path), "--json"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    assert json.loads(printed)["groups"][0]["published"]["all"] == 94.4


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text("ab1 _*`[]()<>|\\$~&#;!-+.", min_size=1).filter(str.strip))
def test_text_stays_text_in_markdown(text):
    page = f"| x |\n|---|\n| {markdown_text(text)} |"
    cell = [token for token in MarkdownIt("js-default").parse(page) if token.type == "inline"][1]
    assert {child.type for child in cell.children} == {"text"}
    assert "".join(child.content for child in cell.children) == " ".join(text.split())


def test_every_format_shows_the_figures_and_keeps_names_as_text(tmp_path, write_run, capsys):
    name = r"[red]50%_a&b\input{x}$"
    for seed, gap in enumerate([1, 3]):
        write_run(tmp_path / f"a{seed}", seed, 50 + seed)
        write_run(tmp_path / f"b{seed}", seed, 50 + seed + gap, {"name": name})
    assert main(["compare", str(tmp_path)]) == 0
    row = rf"{re.escape(name)} +│ 2 │ 62.5 ± 2.1 │ 42.5 ± 2.1 │ 52.5 ± 2.1 │ \+2.0 ± 1.4 "
    assert re.search(row, capsys.readouterr().out)
    comparison = compare([tmp_path])
    assert "| mine/base | 2 | 60.5 ± 0.7 | 40.5 ± 0.7 | 50.5 ± 0.7 | baseline |" in as_markdown(
        comparison
    )
    escaped = r"{[}red{]}50\%\_a\&b\textbackslash{}input\{x\}\$ & 2 & 62.5 $\pm$ 2.1 &"
    assert f"\n{escaped}" in as_latex(comparison)


def test_a_run_without_true_classes_has_no_figures(tmp_path, write_run):
    write_run(tmp_path, metrics=dict.fromkeys(["all", "known", "novel"]))
    assert "| mine/base | 1 | - | - | - |" in as_markdown(compare([tmp_path]))


@pytest.mark.parametrize(
    "content, words",
    [
        ('{"all": 5', "damaged"),
        ("[]", "damaged"),
        ('{"all": 5}', "lacks known"),
        ('{"format_version": 2}', "newer owcd"),
    ],
)
def test_a_bad_record_is_named(tmp_path, write_run, content, words):
    (write_run(tmp_path) / "metrics.json").write_text(content)
    with pytest.raises(OwcdError, match=rf"metrics\.json.*{words}"):
        compare([tmp_path])


def test_a_folder_without_results_is_refused(tmp_path, write_run):
    with pytest.raises(OwcdError, match="does not exist"):
        compare([tmp_path / "nowhere"])
    with pytest.raises(OwcdError, match="no run in"):
        compare([tmp_path])
    with pytest.raises(OwcdError, match="No run has finished"):
        compare([write_run(tmp_path, done=False)])


def write_two_methods(folder, write_run, dataset="Features"):
    for seed, (plain, better) in enumerate([(50, 51), (52, 55), (57, 62)]):
        for name, score, head in (("a", better, "ETFHead"), ("b", plain, "LearnableHead")):
            settings = {"name": f"{name}/{dataset}", "train_dataloader.dataset.type": dataset}
            metrics = {"method": name.upper(), "predicted_by": head}
            write_run(folder / name / f"seed_{seed}", seed, score, settings, metrics)


def test_the_baseline_spread_epoch_and_head_are_named(tmp_path, write_run):
    write_two_methods(tmp_path, write_run)
    for baseline in ("B", "b/Features", str(tmp_path / "b")):
        text = as_markdown(compare([tmp_path], baseline))
        assert "| b/Features | 3 | 63.0 ± 3.6 | 43.0 ± 3.6 | 53.0 ± 3.6 | baseline |  |" in text
        # The gains 1, 3 and 5 have a standard deviation of 2, and t is 4.303.
        assert "| +3.0 ± 2.0 | -2.0 to +8.0 |" in text
    assert "Epoch: last (2). Predicted by: LearnableHead for b/Features; ETFHead for a/" in text
    with pytest.raises(OwcdError, match="No runs answer to the baseline 'C'"):
        compare([tmp_path], "C")


def test_methods_by_datasets_with_display_names(tmp_path, write_run, capsys):
    write_two_methods(tmp_path / "first", write_run)
    write_two_methods(tmp_path / "second", write_run, "Digits")
    settings = {
        "name": "c/c",
        "display_name": "Ours & more",
        "train_dataloader.dataset.type": "Digits",
    }
    write_run(tmp_path / "third", 0, 70, settings)
    renames = ["--rename", "A", "Alpha", "--rename", "Features", "CIFAR-100"]
    assert main(["compare", str(tmp_path), "--by-dataset", "--latex", *renames]) == 0
    lines = capsys.readouterr().out.replace(r" $\pm$", "").splitlines()
    header, _, alpha, beta, ours = lines[lines.index(r"\toprule") + 1 :][:5]
    assert header.startswith("method & CIFAR-100 n & CIFAR-100 known") and "Digits all" in header
    assert alpha.startswith("Alpha & 3 & 66.0 5.6 & 46.0 5.6 & 56.0 5.6 & 3 & 66.0")
    assert beta.startswith("B & 3 & 63.0")
    assert ours == r"Ours \& more & - & - & - & - & 1 & 80.0 & 60.0 & 70.0 \\"


def test_pooled_runs_of_other_versions_are_pointed_out(tmp_path, write_run):
    for seed, version in enumerate(["2.6", "2.9"]):
        record = {"versions": {"torch": version}, "plugin_hash": None}
        (write_run(tmp_path / str(seed), seed) / "environment.json").write_text(json.dumps(record))
    assert compare([tmp_path])["groups"][0]["notes"] == ["its runs differ in torch (2.6, 2.9)"]
