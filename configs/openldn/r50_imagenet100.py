_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/openldn.py",
    "../_base_/schedules/openldn_first_stage.py",
]

model = dict(
    backbone=_base_._backbone, augmenter=dict(_base_._crop_views, strong=_base_._trssl_views.strong)
)
train_dataloader = dict(batch_size=200, labelled_share=None)
split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="trssl", scored_on="test")
