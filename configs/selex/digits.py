_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/selex.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    projector=dict(widths=(128, 64)),
    self_contrastive_loss=dict(temperature=0.15, smoothing=0.5),
    seed_neighbours=10,
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
