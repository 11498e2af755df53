model = dict(
    type="OpenLDN",
    head=dict(type="LinearHead"),
    side_network=dict(type="SimilarityNetwork", width=100),
    selector=dict(type="ThresholdSelector", threshold=0.5),
    supervised_loss=dict(type="CrossEntropyLoss"),
    pseudo_label_loss=dict(type="CrossEntropyLoss"),
    pair_loss=dict(type="PairSimilarityLoss"),
    entropy_loss=dict(type="MeanEntropyLoss"),
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
