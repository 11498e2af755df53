model = dict(
    type="DTC",
    head=dict(type="StudentHead"),
    cluster_loss=dict(type="DivergenceLoss"),
    consistency_loss=dict(type="SquaredErrorLoss", weight=10.0),
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
