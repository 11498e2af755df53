_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/rankstats.py",
    "../_base_/schedules/rankstats.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._crop_views,
    second_head=dict(type="LinearHead"),
    consistency_loss=dict(weight=25.0),
    ramp_epochs=300,
)
train_dataloader = dict(batch_size=256, labelled_share=None)
train_cfg = dict(max_epochs=400)
param_scheduler = dict(milestones=[340])
earlier_stage = dict(train_dataloader=dict(batch_size=128))
split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="trssl", scored_on="test")
