_base_ = [
    "../_base_/datasets/cifar100.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/opencon.py",
    "../_base_/schedules/opencon.py",
]

model = dict(
    backbone=dict(_base_._backbone, frozen_stages=3),
    augmenter=dict(_base_._simclr_views, **_base_._cifar100_statistics),
)
pretrained = dict(
    released="simclr_cifar_100.pth.tar", stage="simclr/r18_cifar100", usual_batch_size=512
)
train_dataloader = dict(batch_size=512, labelled_share=None)
