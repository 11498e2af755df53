_base_ = "fixmatch.py"

model = dict(
    type="UDA",
    assigner=dict(temperature=0.1 * 0.4),
    selector=dict(threshold=0.8),
    mixup_alpha=0.75,
)
