_base_ = ["../methods/simgcd.py", "common.py"]

model = dict(
    _base_._adapter,
    # A view is a neighbour already, which leaves the contrastive terms nothing to add.
    projector=None,
    self_contrastive_loss=None,
    supervised_contrastive_loss=None,
    entropy_loss=dict(weight=2.6),
    teacher_ramp_epochs=5,
)
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
