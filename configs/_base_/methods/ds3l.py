model = dict(
    type="DS3L",
    head=dict(type="LinearHead"),
    side_network=dict(type="WeightNetwork", width=100),
    # The release averages this loss over a batch that is half unlabelled.
    supervised_loss=dict(type="CrossEntropyLoss", weight=0.5),
    consistency_loss=dict(type="SquaredErrorLoss", weight=10.0),
    ramp_epochs=200,
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
