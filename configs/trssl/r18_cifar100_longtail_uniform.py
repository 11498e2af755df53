_base_ = "r18_cifar100.py"

# The classes have a long tail, but the assigner still aims at equal shares.
split = dict(imbalance=10)
