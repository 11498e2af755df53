_base_ = ["../methods/dtc.py", "common.py", "../stages.py"]

model = dict(
    _base_._adapter,
    # Batch norm would hide the main directions, and dropout would move rows off their centres.
    neck=None,
    augmenter=dict(_base_._adapter.augmenter, dropout=0.0, weak_neighbour_probability=0.5),
    # A short run cannot fit a random map to the first targets.
    start_from_components=True,
    feature_scale=10.0,
    warmup_epochs=1,
    refresh_epochs=1,
    restarts=3,
)
earlier_stage = dict(
    _base_._supervised,
    train_cfg=dict(max_epochs=1),
    optim_wrapper=dict(optimizer=dict(type="Adam", lr=1e-3)),
)
train_cfg = dict(max_epochs=10)
optim_wrapper = dict(optimizer=dict(lr=1e-3, weight_decay=0.0))
train_dataloader = dict(_base_._batches, rows="unlabelled")
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
