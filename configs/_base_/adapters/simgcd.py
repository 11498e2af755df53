_base_ = ["../methods/simgcd.py", "common.py"]

model = dict(
    _base_._adapter,
    # A view is a neighbour already, which leaves the contrastive terms nothing to add.
    projector=None,
    self_contrastive_loss=None,
    supervised_contrastive_loss=None,
    distillation_loss=dict(teacher_temperatures=(0.09, 0.06)),
    entropy_loss=dict(weight=1.5),
    teacher_ramp_epochs=15,
)
train_cfg = dict(max_epochs=30)
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
