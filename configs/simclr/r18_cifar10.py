_base_ = [
    "../_base_/datasets/cifar10.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/simclr.py",
    "../_base_/schedules/simclr.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._simclr_views)
train_dataloader = dict(batch_size=512, labelled_share=None)
