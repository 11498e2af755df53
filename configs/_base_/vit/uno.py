# UNO+, a reconstruction: UNO's losses with GCD's backbone, views and optimiser.
_base_ = [
    "../methods/uno.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
    "../stages.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views)
earlier_stage = _base_._supervised_cosine
