_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/uno.py",
    "../_base_/schedules/small.py",
    "../_base_/stages.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    novel_heads=dict(num_heads=2, widths=(128, 64)),
    assigner=dict(prior="balanced"),
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
earlier_stage = dict(_base_._supervised_cosine, train_cfg=dict(max_epochs=10))
