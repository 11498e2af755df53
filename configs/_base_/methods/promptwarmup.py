model = dict(
    type="PromptWarmUp",
    projector=dict(type="DINOProjector", widths=(2048, 2048, 256)),
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=1.0, weight=0.65),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.07, weight=0.35),
    distillation_loss=dict(type="FeatureDistillationLoss", weight=0.5),
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
