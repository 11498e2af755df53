# GCD's short recipe for DINOv2-small, with its epochs shared between the two stages.
_base_ = [
    "../_base_/datasets/clothing.py",
    "../_base_/backbones/dinov2_small.py",
    "../_base_/views/photos.py",
    "../_base_/methods/promptcal.py",
    "../_base_/schedules/fine_tune.py",
    "../_base_/stages.py",
]

_projector = dict(type="DINOProjector", widths=(512, 128))
model = dict(
    backbone=dict(_base_._backbone, image_size=112, num_prompts=5),
    augmenter=_base_._photo_views,
    projector=_projector,
    self_contrastive_loss=dict(temperature=0.2),
    # So few steps need a quick teacher, and a queue that they fill.
    ema_momentum=0.9,
    queue_size=512,
    num_contrasted=256,
    ramp_epochs=0,
    seed_neighbours=10,
)
earlier_stage = dict(
    _base_._prompt_warm_up,
    model=dict(
        _base_._prompt_warm_up.model,
        projector=_projector,
        self_contrastive_loss=dict(type="InfoNCELoss", temperature=0.2, weight=0.65),
        distillation_epochs=1,
    ),
)
train_cfg = dict(max_epochs=2, val_interval=2, kmeans_start=False)
