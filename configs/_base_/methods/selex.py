_base_ = "gcd.py"
model = dict(
    type="SelEx",
    self_contrastive_loss=dict(type="DistanceContrastiveLoss", temperature=0.5, smoothing=0.75),
    supervised_contrastive_loss=dict(type="DistanceContrastiveLoss", weight=0.175),
    expertise_loss=dict(type="DistanceContrastiveLoss", temperature=0.07, weight=0.175),
)
