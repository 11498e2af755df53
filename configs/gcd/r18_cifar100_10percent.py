# A reconstruction: GCD's losses and optimiser on ORCA's backbone. Table 5 gives no settings.
_base_ = [
    "../_base_/datasets/cifar100.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/gcd.py",
    "../_base_/schedules/gcd.py",
]

model = dict(
    backbone=dict(_base_._backbone, frozen_stages=3),
    augmenter=dict(_base_._simclr_views, **_base_._cifar100_statistics),
)
pretrained = dict(
    released="simclr_cifar_100.pth.tar", stage="simclr/r18_cifar100", usual_batch_size=128
)
train_dataloader = dict(batch_size=128)
split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="orca")
# Unlike SimGCD, GCD decays biases and norms too.
optim_wrapper = dict(paramwise_cfg=None)
