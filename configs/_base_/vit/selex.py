_base_ = [
    "../methods/selex.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
]

model = dict(
    backbone=dict(_base_._backbone, trainable_blocks=3),
    augmenter=_base_._gcd_views,
    projector=dict(outputs=65536),
)
optim_wrapper = dict(optimizer=dict(weight_decay=1e-4), paramwise_cfg=None)
train_cfg = dict(max_epochs=50)
