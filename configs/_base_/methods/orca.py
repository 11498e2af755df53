model = dict(
    type="ORCA",
    head=dict(type="LearnableHead"),
    supervised_loss=dict(type="CrossEntropyLoss", temperature=0.1),
    pair_loss=dict(type="PairLoss", temperature=0.1),
    entropy_loss=dict(type="MeanEntropyLoss", temperature=0.1),
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
