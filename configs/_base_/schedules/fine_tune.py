# A few epochs on a pre-trained backbone, from its k-means centres. It fits a CPU.
train_cfg = dict(max_epochs=3, val_interval=3, kmeans_start=True)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.0),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2))),
)
param_scheduler = dict(type="CosineAnnealingLR", eta_min_ratio=0.1, convert_to_iter_based=True)
