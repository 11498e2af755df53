_base_ = [
    "../_base_/datasets/tiny_imagenet.py",
    "../_base_/backbones/r18_tiny_imagenet.py",
    "../_base_/views/tiny_imagenet.py",
    "../_base_/methods/tida.py",
    "../_base_/schedules/tida.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._trssl_views)
train_dataloader = dict(batch_size=1024, steps_per_epoch=1024)
split = dict(labelled_fraction=0.1)
