model = dict(
    type="SimCLR",
    projector=dict(type="MLP", widths=(None, 128)),
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=0.5),
)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
