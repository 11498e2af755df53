_base_ = [
    "../_base_/datasets/cifar100.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/trssl.py",
    "../_base_/schedules/trssl.py",
]

model = dict(
    backbone=_base_._backbone, augmenter=dict(_base_._trssl_views, **_base_._cifar100_statistics)
)
train_dataloader = dict(batch_size=512, steps_per_epoch=1024)
split = dict(labelled_fraction=0.1)
