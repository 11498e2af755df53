# ORCA's form, a reconstruction: the last stage of a SimCLR network is trained.
_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/ds3l.py",
    "../_base_/schedules/ds3l.py",
]

model = dict(backbone=dict(_base_._backbone, frozen_stages=3), augmenter=_base_._crop_views)
train_dataloader = dict(batch_size=100, steps_per_epoch=1000)
pretrained = dict(
    released="simclr_imagenet_100.pth.tar", stage="simclr/r50_imagenet100", usual_batch_size=100
)
split = dict(labelled_fraction=0.1)
