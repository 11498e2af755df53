_base_ = "../stages.py"

train_cfg = dict(max_epochs=500, val_interval=10)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.4, momentum=0.9, weight_decay=1.5e-4))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.0025, end=10),
    dict(type="CosineAnnealingLR", eta_min=0.001, begin=10),
]
earlier_stage = dict(
    _base_._supervised_cosine,
    train_dataloader=dict(_base_._supervised.train_dataloader, batch_size=256),
    train_cfg=dict(max_epochs=200),
    optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, weight_decay=1e-4)),
    param_scheduler=[
        dict(type="LinearLR", start_factor=0.01, end=10),
        dict(type="CosineAnnealingLR", eta_min=0.001, begin=10),
    ],
)
