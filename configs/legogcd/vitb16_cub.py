_base_ = ["../_base_/datasets/cub_gcd.py", "../_base_/vit/legogcd.py"]

model = dict(entropy_loss=dict(weight=0.65 * 2), extra_losses=dict(known=dict(threshold=0.7)))
