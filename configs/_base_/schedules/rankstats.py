_base_ = "../stages.py"

train_cfg = dict(max_epochs=200, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, weight_decay=1e-4))
param_scheduler = dict(type="MultiStepLR", milestones=[170], gamma=0.1)
earlier_stage = dict(
    _base_._supervised,
    hands_on=["head"],
    train_cfg=dict(max_epochs=100),
    param_scheduler=dict(type="StepLR", step_size=10, gamma=0.5),
)
