# A reconstruction: ORCA's losses with GCD's backbone, views and optimiser.
_base_ = [
    "../methods/orca.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
