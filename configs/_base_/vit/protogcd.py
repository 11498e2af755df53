_base_ = [
    "../methods/protogcd.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views)
