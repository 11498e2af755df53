train_cfg = dict(max_epochs=50, val_interval=5)
optim_wrapper = dict(
    optimizer=dict(type="Adam", lr=5e-4),
    paramwise_cfg=dict(custom_keys=dict(side_network=dict(lr_mult=0.2))),
)
