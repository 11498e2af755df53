_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/debgcd.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    projector=dict(widths=(128, 64)),
    neck=dict(type="BatchNormNeck"),
    self_contrastive_loss=dict(temperature=0.2),
    extra_losses=dict(debiasing=dict(detector_widths=(128, 64), classifier_weight=1.0)),
    teacher_ramp_epochs=15,
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
