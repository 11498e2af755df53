_base_ = "r18_cifar10.py"

model = dict(head=dict(variant="reallocate"))
