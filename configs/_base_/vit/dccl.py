# The release's settings, which are those for birds.
_base_ = [
    "../methods/dccl.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._gcd_views,
    projector=dict(outputs=65536),
    grouper=dict(type="InfoMapGrouper"),
    restarts=100,
)
train_cfg = dict(val_interval=200)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.2, end=5),
    dict(type="CosineAnnealingLR", eta_min=1e-4, begin=5),
]
# As in GCD, biases and norms decay too.
optim_wrapper = dict(paramwise_cfg=None)
