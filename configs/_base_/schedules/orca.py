train_cfg = dict(max_epochs=200, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, weight_decay=5e-4))
param_scheduler = dict(type="MultiStepLR", milestones=[140, 180], gamma=0.1)
