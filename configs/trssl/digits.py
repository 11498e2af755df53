_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/trssl.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    neck=dict(type="BatchNormNeck"),
    # Softer targets than the paper's, so that a short run does not fix its first guesses.
    assigner=dict(prior="balanced", epsilon=0.1, num_iters=10),
    hardening_threshold=0.9,
    temperature=0.2,
    max_temperature=0.3,
    uncertainty_views=4,
    ema_momentum=0.95,
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
optim_wrapper = dict(optimizer=dict(lr=1e-2))
val_evaluator = dict(scored_on="unlabelled")
