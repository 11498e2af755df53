model = dict(
    type="Supervised", head=dict(type="LinearHead"), supervised_loss=dict(type="CrossEntropyLoss")
)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
