model = dict(
    type="HypSimGCD",
    head=dict(type="HyperbolicHead", curvature=0.1, radius=2.0),
    supervised_loss=dict(type="CrossEntropyLoss", temperature=0.1, weight=0.35),
    distillation_loss=dict(type="DistillationLoss", temperature=0.1, weight=0.65),
    entropy_loss=dict(type="MeanEntropyLoss", temperature=0.1, weight=0.65),
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=0.3, weight=0.65),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.07 * 0.3, weight=0.35),
    self_distance_loss=dict(type="DistanceContrastiveLoss", temperature=1.0, weight=0.65),
    supervised_distance_loss=dict(type="DistanceContrastiveLoss", temperature=0.07, weight=0.35),
    teacher_ramp_epochs=29,
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
