_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/uno.py"]

model = dict(overclustering=5)
