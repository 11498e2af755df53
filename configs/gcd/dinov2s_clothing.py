# Our short recipe for the last block of DINOv2-small.
_base_ = [
    "../_base_/datasets/clothing.py",
    "../_base_/backbones/dinov2_small.py",
    "../_base_/views/photos.py",
    "../_base_/methods/gcd.py",
    "../_base_/schedules/fine_tune.py",
]

model = dict(
    backbone=dict(_base_._backbone, image_size=112),
    augmenter=_base_._photo_views,
    projector=dict(widths=(512, 128)),
    self_contrastive_loss=dict(temperature=0.2),
    seed_neighbours=10,
)
train_cfg = dict(max_epochs=4, val_interval=4, kmeans_start=False)
