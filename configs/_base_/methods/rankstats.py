model = dict(
    type="RankStats",
    head=dict(type="LinearHead"),
    supervised_loss=dict(type="CrossEntropyLoss"),
    pair_loss=dict(type="PairAgreementLoss"),
    consistency_loss=dict(type="SquaredErrorLoss", weight=5.0),
    top_dimensions=5,
    ramp_epochs=50,
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
