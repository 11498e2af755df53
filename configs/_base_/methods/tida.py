model = dict(
    type="TIDA",
    head=dict(type="HierarchicalHead", ratios=(0.2, 1, 2)),
    assigner=dict(type="SinkhornAssigner", epsilon=0.05, num_iters=3),
    discovery_loss=dict(type="CrossEntropyLoss"),
    taxonomy_loss=dict(type="CrossEntropyLoss"),
    alignment_loss=dict(type="CrossEntropyLoss"),
    strong_view_loss=dict(type="CrossEntropyLoss", weight=0.33),
    ema_momentum=0.999,
)
val_evaluator = dict(protocol="trssl", scored_on="test")
