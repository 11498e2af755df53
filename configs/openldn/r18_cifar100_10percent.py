_base_ = "r18_cifar100.py"

split = dict(labelled_fraction=0.1)
val_evaluator = dict(protocol="orca", scored_on="unlabelled")
