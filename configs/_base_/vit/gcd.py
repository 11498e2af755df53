_base_ = ["../methods/gcd.py", "../backbones/vitb16.py", "../views/large.py", "../schedules/gcd.py"]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._gcd_views,
    projector=dict(outputs=65536),
    restarts=100,
)
# Unlike SimGCD, GCD decays biases and norms too.
optim_wrapper = dict(paramwise_cfg=None)
# Each scoring runs k-means 100 times.
train_cfg = dict(val_interval=200)
