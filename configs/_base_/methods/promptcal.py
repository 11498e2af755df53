model = dict(
    type="PromptCAL",
    projector=dict(type="DINOProjector", widths=(2048, 2048, 256)),
    self_contrastive_loss=dict(type="TeacherContrastiveLoss", temperature=1.0, weight=0.65),
    supervised_contrastive_loss=dict(type="TeacherContrastiveLoss", temperature=0.07, weight=0.35),
    affinity_loss=dict(type="AffinityLoss", temperature=0.07, weight=0.65),
    ema_momentum=0.999,
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
