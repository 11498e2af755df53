# Preludes, for a config's `earlier_stage`. Each takes the run's backbone, neck and views.
_supervised = dict(
    model=dict(
        type="Supervised",
        head=dict(type="LinearHead"),
        supervised_loss=dict(type="CrossEntropyLoss"),
    ),
    train_dataloader=dict(rows="labelled", steps_per_epoch=None),
)
# The same with a cosine head, which the run goes on with.
_supervised_cosine = dict(
    _supervised,
    model=dict(_supervised["model"], head=dict(type="LearnableHead")),
    hands_on=["head"],
)

_contrastive = dict(
    projector=dict(type="DINOProjector", widths=(2048, 2048, 256), outputs=65536),
    self_contrastive_loss=dict(type="InfoNCELoss", temperature=1.0, weight=0.65),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.07, weight=0.35),
)
_gcd = dict(model=dict(_contrastive, type="GCD", raw_projection=True))
# The prompts' projector is not handed on, as in the release.
_prompt_warm_up = dict(
    model=dict(
        _contrastive,
        type="PromptWarmUp",
        distillation_loss=dict(type="FeatureDistillationLoss", weight=0.5),
    ),
    hands_on=["projector"],
)
