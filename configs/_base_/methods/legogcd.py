_base_ = "simgcd.py"
model = dict(
    type="LegoGCD",
    extra_losses=dict(
        known=dict(type="KnownEntropyLoss", threshold=0.85, weight=2.0),
        views=dict(type="ViewDivergenceLoss", weight=0.65),
    ),
)
