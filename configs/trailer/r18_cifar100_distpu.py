_base_ = "r18_cifar100.py"

# Replaced whole, or Dist-PU would inherit VPU's mixup_weight.
model = dict(refiner=dict(type="DistPURefiner", _delete_=True))
