train_cfg = dict(max_epochs=200, val_interval=10)
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.1, momentum=0.9, weight_decay=5e-5),
    paramwise_cfg=dict(bias_decay_mult=0, norm_decay_mult=0, flat_decay_mult=0),
)
param_scheduler = dict(type="CosineAnnealingLR", eta_min=1e-4)
