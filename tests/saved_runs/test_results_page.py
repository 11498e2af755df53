import importlib
import re
from pathlib import Path

import numpy as np
import pytest

from owcd.engine.config import load_config
from owcd.fileio.configs import flatten

ROOT = Path(__file__).parents[2]


@pytest.fixture
def page(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module("results_page")


def test_each_experiment_changes_its_preset_and_each_sweep_passes_through_it(page):
    methods = {each.method for each in page.EXPERIMENTS.values() if each.options}
    presets = {method: flatten(load_config(f"{method}/adapter_cifar100")) for method in methods}
    for _, method, options, _ in page.EXPERIMENTS.values():
        assert all(presets[method].get(key, ...) != value for key, value in options.items())
    for name in ("tau", "epsilon"):
        _, method, preset, options = page.SWEEPS[name]
        assert {presets[method][key] for each in options.values() for key in each} == {preset}
    ratios = [page.SWEEPS["alpha"].preset, 1, page.SWEEPS["beta"].preset]
    assert list(presets["tida"]["model.head.ratios"]) == ratios


@pytest.mark.parametrize(
    "gaps, verdict",
    [
        ([2, 2.2, 2.4], "**holds**"),
        ([-2, -2.2, -2.4], "**reversed**"),
        ([1, 2, 5], "within the noise"),
    ],
)
def test_a_claim_holds_only_beyond_the_noise(page, gaps, verdict):
    gain = page.paired_difference(dict(enumerate(gaps)), dict.fromkeys(range(3), 0))
    assert page.verdict(gain) == verdict


def test_agreement_with_the_superclasses(page):
    ids = page.superclass_ids(["otter", "whale", "bus", "train"])
    assert ids[0] == ids[1] != ids[2] == ids[3]
    truth = np.repeat(range(4), 2)
    assert page.coarse_agreement(truth, np.repeat([7, 2], 4), ids) == pytest.approx([100, 100])
    assert page.coarse_agreement(truth, truth % 2, ids) == pytest.approx([50, 0])
    assert page.coarse_agreement(truth, np.arange(8) % 2, ids) == pytest.approx([50, 0])


def test_only_the_marked_tables_are_replaced(page):
    text = "a\n<!-- table: x -->old<!-- end -->\nb\n<!-- table: y -->kept<!-- end -->"
    filled = page.fill(text, {"x": r"| \1 |"})
    assert filled == text.replace("old", "\n\n| \\1 |\n\n") == page.fill(filled, {"x": r"| \1 |"})


def test_the_page_shows_every_claim_and_its_figures_exist(page):
    text = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert all(f"| {claim.text} |" in text for claim in page.CLAIMS)
    figures = re.findall(r"\]\((figures/.*?)\)", text)
    assert figures and all((ROOT / "docs" / figure).is_file() for figure in figures)


def test_a_sweep_gives_the_mean_and_spread_of_all_its_seeds(page, write_run, tmp_path):
    for seed, score, in_use in [(10, 50, 90), (11, 52, 94), (12, 57, 98)]:
        diagnostics = {"diagnostics": {"classes_in_use": in_use}}
        write_run(tmp_path / "tau_0.3" / f"seed_{seed}", seed, score, metrics=diagnostics)
    table = page.sweep_table(page.Results(tmp_path), "tau")
    column = [line.split("|")[4].strip() for line in table.splitlines()]
    assert column == ["0.3", "--:", "53.0 ± 3.6", "94"]


def test_the_page_has_the_tables_rows_and_columns_that_the_tool_writes(page, tmp_path):
    def outline(table):
        header, *rows = table.strip().splitlines()
        return header, [row.split("|")[1] for row in rows]

    text = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    shown = dict(re.findall(r"<!-- table: (\w+) -->(.*?)<!-- end -->", text, re.DOTALL))
    written = page.tables(page.Results(tmp_path))
    assert shown.keys() == written.keys()
    assert all(outline(shown[name]) == outline(written[name]) for name in written)
