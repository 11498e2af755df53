_base_ = "simgcd.py"

model = dict(
    type="HypSimGCD",
    head=dict(type="HyperbolicHead", radius=1.0),
    self_distance_loss=None,
    supervised_distance_loss=None,
)
