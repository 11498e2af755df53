import copy

import pytest

from owcd import models
from owcd.algorithms import Algorithm
from owcd.cli.run_options import parse_value
from owcd.engine.build import build_algorithm
from owcd.engine.config import load_config, resolve_config
from owcd.errors import OwcdError
from owcd.registry import ASSIGNERS, MODELS
from owcd.structures import Task

TASK = Task(10, (5,) * 5, 30, (1, 8, 8))
DIGITS = load_config("trailer/digits")


def build(options):
    return build_algorithm(resolve_config(copy.deepcopy(DIGITS), options), TASK)


@pytest.mark.parametrize(
    "key, value, part, kind",
    [
        ("model.refiner.type", "NNPURefiner", "refiner", models.NNPURefiner),
        ("model.refiner", "DistPURefiner", "refiner", models.DistPURefiner),
        ("model.refiner", None, "refiner", type(None)),
        ("model.assigner.type", "SoftmaxAssigner", "assigner", models.SoftmaxAssigner),
        ("model.selector", "ThresholdSelector", "selector", models.ThresholdSelector),
        ("model.head.type", "LearnableHead", "head", models.LearnableHead),
    ],
)
def test_one_key_swaps_a_part(key, value, part, kind):
    algorithm = build({key: value})
    assert isinstance(getattr(algorithm.network if part == "head" else algorithm, part), kind)


def test_a_swap_keeps_shared_settings_and_checks_new_ones(tmp_path):
    (tmp_path / "swap.py").write_text(
        "import math\n"
        "_base_ = 'owcd::trailer/digits.py'\n"
        "model = dict(refiner=dict(type='NNPURefiner', prior=1 / math.pi))\n"
    )
    refiner = load_config(tmp_path / "swap.py")["model"]["refiner"]
    kept = DIGITS["model"]["refiner"]["hidden_widths"]
    assert refiner == dict(type="NNPURefiner", hidden_widths=kept, prior=pytest.approx(0.3183099))
    with pytest.raises(OwcdError, match="NNPURefiner has no setting 'mixup_weight'"):
        build({"model.refiner.type": "NNPURefiner", "model.refiner.mixup_weight": 1.0})


def test_options_reach_into_lists_and_replace_none():
    cfg = load_config(
        "tida/r18_cifar10",
        {
            "param_scheduler.1.eta_min": 0.5,
            "pretrained.weights": "x.pth",
            "model.head.ratios.0": 0.4,
        },
    )
    assert cfg["param_scheduler"][1]["eta_min"] == 0.5
    assert cfg["pretrained"] == {"weights": "x.pth"}
    assert list(cfg["model"]["head"]["ratios"]) == [0.4, 1, 2]


@pytest.mark.parametrize(
    "key, value, message",
    [
        ("modle.refiner", None, "Did you mean 'model'"),
        ("train_cfg.max_epoch", 3, "Did you mean 'max_epochs'"),
        ("model.refner", None, "Did you mean 'refiner'"),
        ("model.assigner.epsilom", 0.1, "Did you mean 'epsilon'"),
        ("model.refiner.type", "VPURefinr", "Did you mean 'VPURefiner'"),
        ("model.head.variant", "rotate", "Did you mean 'rotation'"),
        ("model.assigner.prior", "estimate", "Did you mean 'estimated'"),
        ("model.assigner.prior", [0.5, 0.5], "one positive share for each class"),
        ("model.assigner.epsilon", "small", "must be a number"),
        ("train_cfg.max_epochs", 0, "whole number from 1"),
        ("custom_imports.imports", "absent_module", "Cannot import 'absent_module'"),
    ],
)
def test_faults_are_named(key, value, message):
    with pytest.raises(OwcdError, match=message):
        build({key: value})


def test_missing_and_broken_config_files(tmp_path):
    with pytest.raises(OwcdError, match="Did you mean 'trailer/digits'"):
        load_config("configs/trailer/digit.py")
    (tmp_path / "broken.py").write_text("model = dict(")
    with pytest.raises(OwcdError, match="SyntaxError"):
        load_config(tmp_path / "broken.py")


def test_a_type_never_imports_a_dotted_path(tmp_path):
    with pytest.raises(OwcdError, match="no model of type"):
        MODELS.build(dict(type="os.mkdir", path=str(tmp_path / "made")))
    assert not (tmp_path / "made").exists()


def test_registries_are_children_of_mmengines():
    import mmengine.registry

    assert MODELS.parent is mmengine.registry.MODELS
    assert ASSIGNERS.get("SinkhornAssigner") is models.SinkhornAssigner


@pytest.mark.parametrize(
    "text, value",
    [
        ("1e-3", 0.001),
        ("none", None),
        ("False", False),
        (r"C:\My Photos (2)\new.pth", r"C:\My Photos (2)\new.pth"),
        ("[red fox, roe deer, ( 1 , 2 )]", ["red fox", "roe deer", (1, 2)]),
        ("[0.2,1,2]", [0.2, 1, 2]),
        ("dict(type='X',sizes=(1,2))", {"type": "X", "sizes": [1, 2]}),
    ],
)
def test_command_line_values(text, value):
    assert parse_value(text) == value


class Projecting(Algorithm):
    def __init__(self, task, augmenter, backbone, neck, projector):
        super().__init__(task, augmenter, backbone, neck=neck, projector=projector)


class PassingItOn(Algorithm):
    def __init__(self, task, augmenter, backbone, neck, projector, raw_projection: bool = False):
        super().__init__(task, augmenter, backbone, neck, None, projector, raw_projection)


def projector_inputs(model):
    """Return the width that the projector takes: 6 from the backbone, or 4 from the neck."""
    parts = dict(
        augmenter=dict(type="EmbeddingAugmenter"),
        backbone=dict(type="RawInputs"),
        neck=dict(type="MLP", widths=[4]),
        projector=dict(type="MLP", widths=[3]),
    )
    cfg = {"model": parts | model, "randomness": {"seed": 0}}
    algorithm = build_algorithm(cfg, Task(3, (2,), 5, (6,)))
    return next(algorithm.network.projector.parameters()).shape[1]


@pytest.mark.parametrize(
    "model",
    [
        dict(type=PassingItOn),
        dict(type="GCD", self_contrastive_loss=None, supervised_contrastive_loss=None),
    ],
)
def test_raw_projection_reaches_the_projector(model):
    assert projector_inputs(model) == projector_inputs(model | dict(raw_projection=False)) == 4
    assert projector_inputs(model | dict(raw_projection=True)) == 6
    with pytest.raises(OwcdError, match="must be True or False"):
        projector_inputs(model | dict(raw_projection="no"))
    with pytest.raises(OwcdError, match="Did you mean 'raw_projection'"):
        projector_inputs(model | dict(raw_projektion=True))


def test_a_users_method_gets_no_key_that_it_does_not_name():
    assert projector_inputs(dict(type=Projecting)) == 4
    with pytest.raises(OwcdError, match="has no setting 'raw_projection'"):
        projector_inputs(dict(type=Projecting, raw_projection=True))


def test_raw_projection_outlasts_a_swap_only_where_it_is_a_choice():
    assert load_config("gcd/digits", {"model.type": "GPC"})["model"]["raw_projection"]
    for method in ("ORCA", "SimCLR"):
        assert "raw_projection" not in load_config("gcd/digits", {"model.type": method})["model"]
