_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/dtc.py",
    "../_base_/schedules/small.py",
    "../_base_/stages.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._views)
earlier_stage = dict(
    _base_._supervised, train_cfg=dict(max_epochs=10), optim_wrapper=_base_.optim_wrapper
)
train_dataloader = dict(batch_size=128, rows="unlabelled")
