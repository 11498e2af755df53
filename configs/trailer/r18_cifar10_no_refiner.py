_base_ = "r18_cifar10.py"

model = dict(refiner=None)
