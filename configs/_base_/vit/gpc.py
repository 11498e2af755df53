# A reconstruction: the release has one script, for birds, and never estimates the count.
_base_ = ["../methods/gpc.py", "../backbones/vitb16.py", "../views/large.py", "../schedules/gcd.py"]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._gcd_views,
    projector=dict(outputs=128),
    restarts=100,
)
train_cfg = dict(val_interval=200)
# As in GCD, biases and norms decay too.
optim_wrapper = dict(paramwise_cfg=None)
