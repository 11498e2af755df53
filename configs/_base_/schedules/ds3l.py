# 200,000 steps, given epochs of 1,000.
train_cfg = dict(max_epochs=200, val_interval=10)
optim_wrapper = dict(
    optimizer=dict(type="Adam", lr=3e-4),
    paramwise_cfg=dict(custom_keys=dict(side_network=dict(lr_mult=0.2))),
)
