_base_ = ["../methods/selex.py", "common.py"]

model = dict(
    _base_._adapter,
    projector=None,
    self_contrastive_loss=dict(temperature=0.15, smoothing=0.5),
    epochs_per_level=3,
    equal_sizes=False,
    restarts=3,
    seed_neighbours=10,
)
train_cfg = dict(max_epochs=6, val_interval=6)
# The contrastive terms cost the square of the batch size.
train_dataloader = dict(_base_._batches, batch_size=384, steps_per_epoch=20)
