model = dict(
    type="FixMatch",
    head=dict(type="LearnableHead"),
    assigner=dict(type="SoftmaxAssigner", temperature=0.1),
    selector=dict(type="ThresholdSelector", threshold=0.95),
    supervised_loss=dict(type="CrossEntropyLoss", temperature=0.1),
    consistency_loss=dict(type="CrossEntropyLoss", temperature=0.1),
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
