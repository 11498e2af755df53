_base_ = [
    "../methods/promptcal.py",
    "../backbones/vitb16.py",
    "../views/large.py",
    "../schedules/gcd.py",
    "../stages.py",
]

model = dict(
    backbone=dict(_base_._backbone, num_prompts=5),
    augmenter=_base_._gcd_views,
    projector=dict(outputs=65536),
    restarts=100,
)
earlier_stage = dict(_base_._prompt_warm_up, train_cfg=dict(max_epochs=200))
train_cfg = dict(max_epochs=70, val_interval=70)
# As in GCD, biases and norms decay too.
optim_wrapper = dict(paramwise_cfg=None)
