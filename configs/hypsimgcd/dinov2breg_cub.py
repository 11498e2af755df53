_base_ = ["../_base_/datasets/cub_gcd.py", "../_base_/vit/hypsimgcd.py"]

model = dict(
    backbone=dict(arch="dinov2-with-registers-base"),
    head=dict(radius=1.2),
    self_contrastive_loss=dict(temperature=0.4),
    supervised_contrastive_loss=dict(temperature=0.07 * 0.4),
)
pretrained = dict(weights="dinov2-with-registers-base")
