_base_ = "r18_cifar10.py"

first_stage = "work_dirs/trailer/r18_cifar10/seed_0"
