_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/tida.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    neck=dict(type="BatchNormNeck"),
    assigner=dict(prior="balanced"),
    max_temperature=0.3,
    uncertainty_views=4,
    ema_momentum=0.95,
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
train_cfg = dict(max_epochs=50)
val_evaluator = dict(scored_on="unlabelled")
