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
    head=dict(ratios=(0.4, 1, 2)),
    # Softer targets than the paper's, so that a short run does not fix its first guesses.
    assigner=dict(prior="balanced", epsilon=0.1, num_iters=20),
    hardening_threshold=0.9,
    temperature=0.2,
    max_temperature=0.3,
    uncertainty_views=3,
    strong_view_loss=dict(weight=1.0),
    ema_momentum=0.98,
)
train_dataloader = dict(batch_size=200, labelled_share=0.25)
train_cfg = dict(max_epochs=16, val_interval=2)
optim_wrapper = dict(optimizer=dict(lr=1e-2))
val_evaluator = dict(scored_on="unlabelled")
