_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/rankstats.py",
    "../_base_/schedules/small.py",
    "../_base_/stages.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    # In so narrow a feature, hardly two rows share their five largest dimensions.
    top_dimensions=1,
    ramp_epochs=10,
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
earlier_stage = dict(_base_._supervised, hands_on=["head"], train_cfg=dict(max_epochs=10))
