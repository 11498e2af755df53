_base_ = "r18_cifar100.py"

model = dict(refiner=dict(type="NNPURefiner"))
