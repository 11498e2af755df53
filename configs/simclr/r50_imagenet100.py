_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/simclr.py",
    "../_base_/schedules/simclr.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._simclr_views)
train_dataloader = dict(batch_size=512, labelled_share=None)
