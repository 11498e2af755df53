_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/promptcal.py"]
