model = dict(
    type="OpenNCD",
    neck=dict(type="MLP", widths=(512, 32), batch_norm=True),
    head=dict(type="LearnableHead", unit_weights=False),
    grouper=dict(type="SpectralGrouper"),
    pair_loss=dict(type="PairLoss", temperature=0.1),
    group_loss=dict(type="CrossEntropyLoss"),
    supervised_loss=dict(type="CrossEntropyLoss"),
    entropy_loss=dict(type="MeanEntropyLoss", temperature=0.1, weight=10.0),
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
