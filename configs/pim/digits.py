# PIM needs fixed features, so GCD trains them first.
_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/pim.py",
    "../_base_/schedules/small.py",
    "../_base_/stages.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._views)
pretrained = dict(weights="random")
earlier_stage = dict(
    model=dict(
        _base_._gcd.model,
        projector=dict(type="DINOProjector", widths=(128, 64)),
        self_contrastive_loss=dict(type="InfoNCELoss", temperature=0.2, weight=0.65),
    ),
    train_cfg=dict(max_epochs=30),
)
train_cfg = dict(max_epochs=1, val_interval=1)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
