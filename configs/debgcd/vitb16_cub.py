_base_ = ["../_base_/datasets/cub_gcd.py", "../_base_/vit/debgcd.py"]

model = dict(
    entropy_loss=dict(weight=0.65 * 2),
    extra_losses=dict(debiasing=dict(threshold=0.65, classifier_weight=4.0)),
)
