_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/dtc.py",
    "../_base_/schedules/dtc.py",
]

model = dict(
    backbone=_base_._backbone, augmenter=_base_._crop_views, warmup_epochs=30, refresh_epochs=10
)
train_dataloader = dict(batch_size=128, rows="unlabelled")
train_cfg = dict(max_epochs=130)
optim_wrapper = dict(optimizer=dict(weight_decay=1e-5))
param_scheduler = dict(milestones=[30, 50, 70, 90, 110])
split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="trssl", scored_on="test")
