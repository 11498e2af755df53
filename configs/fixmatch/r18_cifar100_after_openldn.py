_base_ = "r18_cifar100.py"

first_stage = "work_dirs/openldn/r18_cifar100/seed_0"
