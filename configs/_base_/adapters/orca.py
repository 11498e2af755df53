_base_ = ["../methods/orca.py", "common.py"]

model = _base_._adapter
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
