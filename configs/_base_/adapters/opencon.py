_base_ = ["../methods/opencon.py", "common.py"]

model = dict(_base_._adapter, projector=None, ramp_epochs=5)
train_cfg = dict(max_epochs=10, kmeans_start=True)
# The contrastive terms cost the square of the batch size.
train_dataloader = dict(_base_._batches, batch_size=384, steps_per_epoch=20)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
