_base_ = [
    "../methods/debgcd.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(backbone=dict(_base_._backbone, trainable_blocks=2), augmenter=_base_._gcd_views)
