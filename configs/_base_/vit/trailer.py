# A reconstruction of TRAILER on SimGCD from the supplement (A.4); no code was released for it.
_base_ = [
    "../methods/trailer.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._gcd_views,
    projector=dict(type="DINOProjector", widths=(2048, 2048, 256)),
    raw_projection=True,
    assigner=dict(type="SoftmaxAssigner", temperature=0.1),
    # SimGCD's terms.
    supervised_loss=dict(temperature=0.1, weight=0.35),
    distillation_loss=dict(type="DistillationLoss", temperature=0.1, weight=0.65),
    self_contrastive_loss=dict(temperature=1.0, weight=0.65),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.07, weight=0.35),
    # The supplement fixes this weight, alpha, at 2.
    entropy_loss=dict(temperature=0.1, weight=2.0),
    warmup_entropy_factor=1.0,
    # Not published: SimGCD's temperature, and otherwise the CIFAR-100 recipe.
    prototype_loss=dict(temperature=0.1),
    etf_loss=dict(temperature=0.1),
    selector=dict(start=0.5, end=1.0),
    neighbour_loss=dict(num_neighbours=10, weight=0.5),
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
