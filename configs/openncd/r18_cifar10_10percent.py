_base_ = [
    "../_base_/datasets/cifar10.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/openncd.py",
    "../_base_/schedules/openncd.py",
]

model = dict(backbone=dict(_base_._backbone, frozen_stages=3), augmenter=_base_._openncd_views)
train_dataloader = dict(batch_size=512, labelled_share=None)
pretrained = dict(
    released="simclr_cifar_10.pth.tar", stage="simclr/r18_cifar10", usual_batch_size=512
)
split = dict(labelled_fraction=0.1)
