_base_ = "../stages.py"

# Ten epochs of warm-up at the full rate, then a hundred at half of it.
train_cfg = dict(max_epochs=110, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, weight_decay=1e-4))
param_scheduler = dict(type="MultiStepLR", milestones=[10], gamma=0.5)
earlier_stage = dict(
    _base_._supervised,
    train_dataloader=dict(_base_._supervised.train_dataloader, batch_size=128),
    train_cfg=dict(max_epochs=180),
    optim_wrapper=dict(optimizer=dict(type="Adam", lr=0.1)),
    param_scheduler=dict(type="MultiStepLR", milestones=[100, 150], gamma=0.1),
)
