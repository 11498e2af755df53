_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/openncd.py",
    "../_base_/schedules/openncd.py",
]

model = dict(
    backbone=dict(_base_._backbone, frozen_stages=3),
    augmenter=_base_._simclr_views,
    nearest_prototypes=10,
    overlap_weight=0.9,
)
train_dataloader = dict(batch_size=512, labelled_share=None)
pretrained = dict(
    released="simclr_imagenet_100.pth.tar", stage="simclr/r50_imagenet100", usual_batch_size=512
)
split = dict(labelled_fraction=0.1)
