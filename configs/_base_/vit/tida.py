# A reconstruction from the supplement (C.1): TIDA plus SimGCD's contrastive losses and optimiser.
_base_ = [
    "../methods/tida.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=dict(_base_._gcd_views, strong=_base_._gcd_views.weak + _base_._rand_augment),
    projector=dict(type="DINOProjector", widths=(2048, 2048, 256)),
    raw_projection=True,
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=1.0, weight=0.65),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.07, weight=0.35),
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
