model = dict(
    type="TRSSL",
    head=dict(type="LearnableHead"),
    assigner=dict(type="SinkhornAssigner", epsilon=0.05, num_iters=3),
    discovery_loss=dict(type="CrossEntropyLoss"),
    ema_momentum=0.999,
)
val_evaluator = dict(protocol="trssl", scored_on="test")
