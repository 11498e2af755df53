# OpenLDN's second stage: 1,024 epochs of 1,024 steps.
train_cfg = dict(max_epochs=1024, val_interval=10)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=2e-3, weight_decay=0.02))
