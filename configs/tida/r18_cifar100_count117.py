_base_ = "r18_cifar100.py"

model = dict(num_classes=117)
