_base_ = "r18_cifar10.py"

first_stage = "work_dirs/openldn/r18_cifar10/seed_0"
