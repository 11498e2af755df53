train_cfg = dict(max_epochs=200, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=5e-4))
# The authors step this 200-step cosine at every iteration, so the rate cycles every 400 steps.
param_scheduler = dict(type="CosineAnnealingLR", T_max=200, eta_min_ratio=0.01, by_epoch=False)
