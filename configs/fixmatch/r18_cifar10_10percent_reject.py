# ORCA's form, a reconstruction: from SimCLR, and the least confident images are clustered.
_base_ = "r18_cifar10_10percent.py"

model = dict(backbone=dict(frozen_stages=3), reject=True)
pretrained = dict(
    released="simclr_cifar_10.pth.tar", stage="simclr/r18_cifar10", usual_batch_size=128
)
