# RankStats+, a reconstruction: one head, with GCD's backbone, views and optimiser.
_base_ = [
    "../methods/rankstats.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
    "../stages.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views)
earlier_stage = dict(_base_._supervised, hands_on=["head"], train_cfg=dict(max_epochs=100))
val_evaluator = dict(protocol="gcd")
