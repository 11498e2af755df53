_base_ = ["../methods/cms.py", "../backbones/vitb16.py", "../views/large.py", "../schedules/gcd.py"]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views, projector=dict(outputs=768))
# As in GCD, biases and norms decay too.
optim_wrapper = dict(optimizer=dict(lr=0.05), paramwise_cfg=None)
param_scheduler = dict(eta_min=0.05 * 5e-3)
# Each scoring builds several trees.
train_cfg = dict(val_interval=50)
