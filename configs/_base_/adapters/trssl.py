_base_ = ["../methods/trssl.py", "common.py"]

model = dict(
    _base_._adapter,
    augmenter=dict(_base_._adapter.augmenter, weak_neighbour_probability=0.5),
    assigner=dict(prior="balanced"),
    uncertainty_views=0,
    ema_momentum=0.95,
)
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
