_base_ = "r18_cifar100.py"

model = dict(head=dict(variant="rotation"))
