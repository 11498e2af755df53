_base_ = [
    "../_base_/datasets/aircraft.py",
    "../_base_/backbones/r18.py",
    "../_base_/views/large.py",
    "../_base_/methods/uno.py",
    "../_base_/schedules/uno.py",
]

model = dict(
    backbone=_base_._backbone, augmenter=dict(_base_._trssl_views, strong=None), novel_only=True
)
train_dataloader = dict(batch_size=512, labelled_share=None)
val_evaluator = dict(protocol="trssl", scored_on="test")
