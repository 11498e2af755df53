# Our recipe for the last block of DINOv2-small. Photos seldom come in classes of equal size,
# hence the softmax assigner and a light entropy term.
_base_ = [
    "../methods/trailer.py",
    "../backbones/dinov2_small.py",
    "../views/photos.py",
    "../schedules/fine_tune.py",
]

model = dict(
    backbone=dict(_base_._backbone, image_size=112),
    augmenter=_base_._photo_views,
    raw_projection=True,
    assigner=dict(type="SoftmaxAssigner", temperature=0.1),
    refiner=dict(hidden_widths=(128,)),
    selector=dict(start=0.5, end=0.9),
    supervised_loss=dict(temperature=0.1),
    prototype_loss=dict(temperature=0.1),
    etf_loss=dict(temperature=0.1),
    entropy_loss=dict(temperature=0.1),
    self_contrastive_loss=dict(temperature=0.2),
    neighbour_loss=dict(num_neighbours=10, weight=0.2),
    warmup_entropy_factor=1.0,
    warmup_epochs=1,
    ramp_epochs=1,
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
