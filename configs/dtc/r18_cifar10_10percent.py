# ORCA's form, a reconstruction: the last stage of a SimCLR network is trained.
_base_ = "r18_cifar10.py"

model = dict(backbone=dict(frozen_stages=3))
pretrained = dict(
    released="simclr_cifar_10.pth.tar", stage="simclr/r18_cifar10", usual_batch_size=128
)
split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
