_base_ = [
    "../_base_/datasets/clothing.py",
    "../_base_/backbones/dinov2_small.py",
    "../_base_/views/photos.py",
]

model = dict(
    type="KMeans",
    backbone=dict(_base_._backbone, image_size=112),
    augmenter=_base_._photo_views,
    semi_supervised=True,
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
