model = dict(
    type="UNO",
    head=dict(type="LearnableHead"),
    novel_heads=dict(type="ProjectedHeads", num_heads=4, widths=(2048, 256)),
    assigner=dict(type="SinkhornAssigner", epsilon=0.05, num_iters=3),
    cluster_loss=dict(type="CrossEntropyLoss", temperature=0.1, weight=0.5),
    overcluster_loss=dict(type="CrossEntropyLoss", temperature=0.1, weight=0.5),
    overclustering=3,
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
