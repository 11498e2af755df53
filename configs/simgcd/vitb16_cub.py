_base_ = ["../_base_/datasets/cub_gcd.py", "../_base_/vit/simgcd.py"]

model = dict(entropy_loss=dict(weight=0.65 * 2))
