# ORCA's form, a reconstruction: the last stage of a SimCLR network is trained.
_base_ = [
    "../_base_/datasets/cifar100.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/ds3l.py",
    "../_base_/schedules/ds3l.py",
]

model = dict(
    backbone=dict(_base_._backbone, frozen_stages=3),
    augmenter=dict(_base_._ds3l_views, **_base_._cifar100_statistics),
)
train_dataloader = dict(batch_size=100, steps_per_epoch=1000)
pretrained = dict(
    released="simclr_cifar_100.pth.tar", stage="simclr/r18_cifar100", usual_batch_size=100
)
split = dict(labelled_fraction=0.1)
