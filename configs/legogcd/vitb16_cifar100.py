_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/legogcd.py"]

model = dict(entropy_loss=dict(weight=0.65 * 2))
