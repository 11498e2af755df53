# A reconstruction: GCD's losses and optimiser on ORCA's backbone. Table 5 gives no settings.
_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/gcd.py",
    "../_base_/schedules/gcd.py",
]

model = dict(backbone=dict(_base_._backbone, frozen_stages=3), augmenter=_base_._simclr_views)
pretrained = dict(
    released="simclr_imagenet_100.pth.tar", stage="simclr/r50_imagenet100", usual_batch_size=128
)
train_dataloader = dict(batch_size=128)
split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="orca")
# Unlike SimGCD, GCD decays biases and norms too.
optim_wrapper = dict(paramwise_cfg=None)
