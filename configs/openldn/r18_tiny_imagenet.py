_base_ = [
    "../_base_/datasets/tiny_imagenet.py",
    "../_base_/backbones/r18_tiny_imagenet.py",
    "../_base_/views/tiny_imagenet.py",
    "../_base_/methods/openldn.py",
    "../_base_/schedules/openldn_first_stage.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._trssl_views)
train_dataloader = dict(batch_size=200, labelled_share=None)
split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="trssl", scored_on="test")
