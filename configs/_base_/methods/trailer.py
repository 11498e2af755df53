# The authors' CIFAR-10 recipe.
model = dict(
    type="TRAILER",
    neck=dict(type="BatchNormNeck"),
    head=dict(type="ETFHead"),
    projector=dict(type="MLP", widths=(None, 128)),
    assigner=dict(type="SinkhornAssigner", epsilon=0.05, num_iters=3),
    refiner=dict(type="VPURefiner", hidden_widths=(1000, 1000), mixup_weight=0.03),
    selector=dict(type="ClassWiseSelector", start=0.3, end=0.9),
    supervised_loss=dict(type="CrossEntropyLoss", temperature=0.3),
    prototype_loss=dict(type="CrossEntropyLoss", temperature=0.3),
    etf_loss=dict(type="CrossEntropyLoss", temperature=0.3),
    entropy_loss=dict(type="MeanEntropyLoss", temperature=0.3),
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=1.0),
    neighbour_loss=dict(type="NeighbourContrastiveLoss", num_neighbours=50, weight=0.2),
    warmup_epochs=15,
    ramp_epochs=15,
)
val_evaluator = dict(protocol="trssl", scored_on="unlabelled")
