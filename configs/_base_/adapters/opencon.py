_base_ = ["../methods/opencon.py", "common.py"]

model = dict(
    _base_._adapter,
    projector=None,
    self_contrastive_loss=dict(temperature=0.2),
    novel_contrastive_loss=dict(temperature=0.2),
    entropy_loss=dict(weight=1.0),
    ramp_epochs=5,
)
train_cfg = dict(max_epochs=12, kmeans_start=True)
optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.0))
# The contrastive terms cost the square of the batch size.
train_dataloader = dict(_base_._batches, batch_size=384, steps_per_epoch=20)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
