_base_ = ["../_base_/datasets/cifar10_gcd.py", "../_base_/vit/pim.py"]
