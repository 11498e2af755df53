_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/debgcd.py"]

model = dict(
    backbone=dict(trainable_blocks=1),
    entropy_loss=dict(weight=0.65 * 4),
    extra_losses=dict(debiasing=dict(threshold=0.55, classifier_weight=0.5, detector_weight=0.001)),
)
train_dataloader = dict(batch_size=256, steps_per_epoch=50_000 // 256)
optim_wrapper = dict(optimizer=dict(lr=0.2))
param_scheduler = dict(eta_min=2e-4)
