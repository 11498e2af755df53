_base_ = ["../methods/orca.py", "common.py"]

# At the paper's weight, most novel classes stay empty.
model = dict(_base_._adapter, entropy_loss=dict(weight=3.0))
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
