_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/openncd.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    neck=dict(widths=(128, 32)),
    fixed_from_epoch=20,
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
