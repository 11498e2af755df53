_base_ = ["../methods/cms.py", "common.py"]

model = dict(_base_._adapter, projector=None, tree_rows=6000)
train_cfg = dict(max_epochs=3, val_interval=3)
# The contrastive terms cost the square of the batch size.
train_dataloader = dict(_base_._batches, batch_size=256, steps_per_epoch=20)
