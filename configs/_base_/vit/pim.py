# GCD trains the features, and PIM is then fitted to them.
_base_ = [
    "../methods/pim.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
    "../stages.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views)
earlier_stage = dict(_base_._gcd, train_cfg=dict(max_epochs=200))
train_cfg = dict(max_epochs=1, val_interval=1)
# As in GCD, biases and norms decay too.
optim_wrapper = dict(paramwise_cfg=None)
