_base_ = ["../methods/gpc.py", "common.py"]

model = dict(
    _base_._adapter,
    augmenter=dict(_base_._adapter.augmenter, weak_neighbour_probability=0.7),
    projector=None,
    self_contrastive_loss=dict(temperature=0.07),
    prototype_loss=dict(temperature=0.1),
    warmup_epochs=5,
    restarts=5,
    seed_neighbours=10,
    # A class of a hundred rows cannot fill a covariance of many more dimensions.
    components=16,
    prior_scale=0.05,
)
train_cfg = dict(max_epochs=10, val_interval=10)
# The contrastive terms cost the square of the batch size.
train_dataloader = dict(_base_._batches, batch_size=384, steps_per_epoch=20)
