_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/protogcd.py"]

model = dict(extra_losses=dict(separation=dict(weight=0.65 * 0.1)))
