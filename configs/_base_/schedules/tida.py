train_cfg = dict(max_epochs=200, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.5, momentum=0.9, weight_decay=1e-4))
# The authors step both parts once an epoch. The warm-up's tenth epoch has the full rate.
param_scheduler = [
    dict(type="LinearLR", start_factor=0.002, end=10),
    dict(type="CosineAnnealingLR", eta_min=0.001, begin=10),
]
