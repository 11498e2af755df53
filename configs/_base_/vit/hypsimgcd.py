_base_ = [
    "../methods/hypsimgcd.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views)
optim_wrapper = dict(
    optimizer=dict(type="SGDAndAdam"),
    paramwise_cfg=dict(custom_keys={"network.head": dict(adam_lr=0.01)}),
)
