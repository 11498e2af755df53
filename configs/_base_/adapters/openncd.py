_base_ = ["../methods/openncd.py", "common.py"]

model = dict(
    _base_._adapter,
    prototypes_per_class=3,
    nearest_prototypes=3,
    overlap_weight=0.9,
    entropy_loss=dict(weight=4.0),
    warmup_epochs=5,
    fixed_from_epoch=15,
)
# From random prototypes, a short run groups them before they have found the classes.
train_cfg = dict(kmeans_start=True)
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
