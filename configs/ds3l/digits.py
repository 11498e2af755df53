_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/ds3l.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone, augmenter=_base_._views, look_ahead_rate=0.1, ramp_epochs=15
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
