train_cfg = dict(max_epochs=150, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=2e-3))
param_scheduler = dict(type="MultiStepLR", milestones=[90, 120], gamma=0.1)
