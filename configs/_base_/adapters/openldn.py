_base_ = ["../methods/openldn.py", "common.py"]

model = _base_._adapter
train_dataloader = dict(_base_._batches, batch_size=256, steps_per_epoch=20)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
