# ORCA's form, a reconstruction: from SimCLR, and the least confident images are clustered.
_base_ = "r50_imagenet100_10percent.py"

model = dict(backbone=dict(frozen_stages=3), reject=True)
pretrained = dict(
    released="simclr_imagenet_100.pth.tar", stage="simclr/r50_imagenet100", usual_batch_size=1024
)
