_base_ = ["../methods/trssl.py", "common.py"]

model = dict(
    _base_._adapter,
    augmenter=dict(_base_._adapter.augmenter, weak_neighbour_probability=0.5),
    # Soft targets that are never hardened keep a short run from fixing its first guesses.
    assigner=dict(prior="loose", epsilon=0.07),
    hardening_threshold=1.0,
    uncertainty_views=0,
    ema_momentum=0.95,
)
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
