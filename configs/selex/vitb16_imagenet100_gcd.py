_base_ = ["../_base_/datasets/imagenet100_gcd.py", "../_base_/vit/selex.py"]

model = dict(
    backbone=dict(trainable_blocks=2), self_contrastive_loss=dict(temperature=0.15, smoothing=0.5)
)
train_cfg = dict(max_epochs=20)
# The release draws an unlabelled image with the weight N_l / N.
train_dataloader = dict(labelled_share=0.57)
