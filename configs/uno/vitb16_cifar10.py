_base_ = ["../_base_/datasets/cifar10_gcd.py", "../_base_/vit/uno.py"]

model = dict(overclustering=10)
