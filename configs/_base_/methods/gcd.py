model = dict(
    type="GCD",
    projector=dict(type="DINOProjector", widths=(2048, 2048, 256)),
    raw_projection=True,
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=1.0, weight=0.65),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.07, weight=0.35),
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
