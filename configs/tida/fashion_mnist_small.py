_base_ = [
    "../_base_/datasets/fashion_mnist_small.py",
    "../_base_/backbones/fashion_cnn.py",
    "../_base_/methods/tida.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    neck=dict(type="BatchNormNeck"),
    assigner=dict(prior="balanced"),
    max_temperature=0.3,
    uncertainty_views=3,
    ema_momentum=0.98,
)
train_dataloader = dict(batch_size=200, labelled_share=0.25)
train_cfg = dict(max_epochs=20, val_interval=2)
val_evaluator = dict(scored_on="unlabelled")
