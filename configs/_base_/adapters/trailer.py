_base_ = ["../methods/trailer.py", "common.py"]

model = dict(
    _base_._adapter,
    augmenter=dict(_base_._adapter.augmenter, dropout=0.4, weak_neighbour_probability=0.3),
    # A view is a neighbour already, which leaves the contrastive terms nothing to add.
    projector=None,
    self_contrastive_loss=None,
    neighbour_loss=None,
    assigner=dict(prior="balanced"),
    assign_labelled_rows=False,
    refiner=dict(hidden_widths=(128,)),
    # A strong view is a neighbour, so the PU head cannot just learn the labelled rows by heart.
    refiner_view="strong",
    selector=dict(start=0.5, end=1.0),
    supervised_loss=dict(temperature=0.1),
    prototype_loss=dict(temperature=0.1),
    etf_loss=dict(temperature=0.1),
    entropy_loss=dict(temperature=0.1),
    warmup_epochs=2,
    ramp_epochs=8,
)
train_cfg = dict(max_epochs=30)
# The head cannot move, so the adapter has to move further.
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=1.0))))
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
