_base_ = ["../methods/ds3l.py", "common.py"]

model = dict(
    _base_._adapter, consistency_loss=dict(weight=30.0), look_ahead_rate=0.1, ramp_epochs=10
)
optim_wrapper = dict(optimizer=dict(lr=3e-3, weight_decay=0.5))
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
