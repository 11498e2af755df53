_base_ = ["../methods/openldn.py", "common.py"]

model = dict(_base_._adapter, entropy_loss=dict(weight=2.0))
optim_wrapper = dict(optimizer=dict(lr=3e-3, weight_decay=0.1))
train_dataloader = dict(_base_._batches, batch_size=256, steps_per_epoch=20)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
