model = dict(
    type="TIDA",
    head=dict(type="HierarchicalHead", ratios=(0.2, 1, 2)),
    assigner=dict(type="SinkhornAssigner", epsilon=0.05, num_iters=3),
    discovery_loss=dict(type="CrossEntropyLoss"),
    taxonomy_loss=dict(type="CrossEntropyLoss"),
    alignment_loss=dict(type="CrossEntropyLoss"),
    strong_view_loss=dict(type="CrossEntropyLoss", weight=0.33),
    ema_momentum=0.999,
    # As the authors' code does. Their Algorithm 1 is "all" and "assigner".
    aligned_levels="coarse",
    labelled_targets="argmax",
)
val_evaluator = dict(protocol="trssl", scored_on="test")
