_base_ = "r18_cifar100.py"

model = dict(head=dict(ratios=(0.2, 1, 2, 3)))
