_base_ = ["../_base_/datasets/cars_gcd.py", "../_base_/vit/hypsimgcd.py"]

model = dict(head=dict(radius=1.2))
