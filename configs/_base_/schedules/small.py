# For the networks that train on a CPU.
train_cfg = dict(max_epochs=30, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=3e-3, weight_decay=0.01))
param_scheduler = dict(type="CosineAnnealingLR", eta_min_ratio=0.02, convert_to_iter_based=True)
