model = dict(
    type="OpenCon",
    projector=dict(type="MLP", widths=(None, 128)),
    raw_projection=True,
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=0.4),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.1, weight=0.2),
    novel_contrastive_loss=dict(type="SupConLoss", temperature=0.7, weight=0.1),
    entropy_loss=dict(type="MeanEntropyLoss", temperature=0.1, weight=0.05),
    ramp_epochs=100,
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
