_base_ = ["../methods/ds3l.py", "common.py"]

model = dict(_base_._adapter, ramp_epochs=10)
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
