_base_ = ["../_base_/datasets/imagenet100_gcd.py", "../_base_/vit/debgcd.py"]

model = dict(backbone=dict(trainable_blocks=1), extra_losses=dict(debiasing=dict(threshold=0.85)))
