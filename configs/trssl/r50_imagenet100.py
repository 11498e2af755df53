_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/trssl.py",
    "../_base_/schedules/trssl.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._trssl_imagenet_views)
train_dataloader = dict(batch_size=1024, steps_per_epoch=1024)
split = dict(labelled_fraction=0.1)
