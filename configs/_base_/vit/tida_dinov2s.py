# Our recipe for the last block of DINOv2-small. Photos seldom come in classes of equal size,
# hence the estimated prior.
_base_ = [
    "../methods/tida.py",
    "../backbones/dinov2_small.py",
    "../views/photos.py",
    "../schedules/fine_tune.py",
]

model = dict(
    backbone=dict(_base_._backbone, image_size=112),
    augmenter=_base_._photo_views,
    neck=dict(type="BatchNormNeck"),
    projector=dict(type="MLP", widths=(None, 128)),
    raw_projection=True,
    assigner=dict(prior=dict(type="EstimatedPrior", momentum=0.9)),
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=1.0, weight=0.65),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.07, weight=0.35),
    uncertainty_views=0,
    ema_momentum=0.8,
)
train_cfg = dict(max_epochs=2)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
