model = dict(
    type="MixMatch",
    head=dict(type="LearnableHead"),
    assigner=dict(type="SoftmaxAssigner", temperature=0.1),
    supervised_loss=dict(type="CrossEntropyLoss", temperature=0.1),
    consistency_loss=dict(type="SquaredErrorLoss", temperature=0.1, weight=75.0),
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
