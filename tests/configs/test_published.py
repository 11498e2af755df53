import json
from importlib.resources import files

import pytest

from owcd.engine.config import as_json, load_config
from owcd.evaluation.published import published_row, published_rows, published_sweeps
from owcd.fileio.config_names import shipped_names
from tools import model_zoo


def test_a_row_carries_its_origin():
    row = published_row("trailer/r18_cifar10")
    assert (row["known"], row["novel"], row["all"]) == (93.4, 95.0, 94.4)
    assert (row["protocol"], row["scored_on"]) == ("trssl", "unlabelled")
    assert row["source"] == "TRAILER (Xiao et al., CVPR 2024), supplement, Table 7"
    assert published_row("trailer/digits") is None


def test_no_config_stands_in_two_tables():
    tables = json.loads((files("owcd.evaluation") / "published.json").read_bytes())["tables"]
    assert sum(len(table["rows"]) for table in tables) == len(published_rows())


@pytest.mark.parametrize(("dataset", "known_share"), [("cifar10", 1 / 3), ("cifar100", 2 / 3)])
def test_rows_under_one_matching_are_weighted_means(dataset, known_share):
    """This would show figures that were copied into the wrong columns."""
    for method in ("trailer", "tida", "simgcd", "gcd", "orca", "kmeans"):
        row = published_row(f"{method}/vitb16_{dataset}")
        mean = known_share * row["known"] + (1 - known_share) * row["novel"]
        assert mean == pytest.approx(row["all"], abs=0.5)


def test_each_sweep_names_an_option_and_passes_through_the_config():
    for sweep in published_sweeps():
        name, option, values = sweep["config"], sweep["option"], sweep["values"]
        shipped = as_json(load_config(name))
        settings = [as_json(load_config(name, {option: value})) for value in values]
        at_default = sweep["all"][settings.index(shipped)]
        assert at_default == pytest.approx(published_row(name)["all"], abs=0.11)


def test_each_status_names_shipped_configs_once():
    names = [name for group in model_zoo.read_statuses().values() for name in group]
    assert len(names) == len(set(names)) and set(names) <= set(shipped_names())


def test_the_model_zoo_is_current():
    page = model_zoo.PAGE.read_text(encoding="utf-8")
    assert model_zoo.with_tables(page) == page, "Run: python tools/model_zoo.py"


def test_each_methods_page_is_current_and_cites_its_paper():
    for path, text in model_zoo.method_pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run: python tools/model_zoo.py"
        if path.parent.name != "kmeans":
            assert all(part in text for part in ("[Paper](", "[Authors' code](", "```bibtex"))
