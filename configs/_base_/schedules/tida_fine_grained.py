_base_ = "tida.py"

optim_wrapper = dict(optimizer=dict(lr=1.0))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, end=10),
    dict(type="CosineAnnealingLR", eta_min=0.001, begin=10),
]
