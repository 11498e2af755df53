_base_ = ["../methods/dccl.py", "common.py"]

model = dict(
    _base_._adapter,
    projector=None,
    self_contrastive_loss=dict(temperature=0.2),
    restarts=3,
    seed_neighbours=10,
    ramp_epochs=5,
    concepts_per_batch=0,
    least_cosine=0.3,
    regroup_epochs=3,
)
train_cfg = dict(max_epochs=10, val_interval=10)
# The contrastive terms cost the square of the batch size.
train_dataloader = dict(_base_._batches, batch_size=384, steps_per_epoch=20)
