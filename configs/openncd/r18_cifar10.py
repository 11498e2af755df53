# The release's other setting, with half of each known class labelled.
_base_ = "r18_cifar10_10percent.py"

split = dict(labelled_fraction=0.5)
