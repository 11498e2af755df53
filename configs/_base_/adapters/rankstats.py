_base_ = ["../methods/rankstats.py", "common.py", "../stages.py"]

model = dict(
    _base_._adapter,
    second_head=dict(type="LinearHead"),
    # Two rows of an encoder's features almost never share their five largest dimensions.
    top_dimensions=1,
    # This loss is a mean over the classes, so with few of them it would outweigh the pairs.
    consistency_loss=dict(weight=0.5),
    ramp_epochs=10,
)
earlier_stage = dict(_base_._supervised, hands_on=["head"], train_cfg=dict(max_epochs=5))
train_dataloader = _base_._batches
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
