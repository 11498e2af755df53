_base_ = "gcd.py"

model = dict(type="GPC", prototype_loss=dict(type="CrossEntropyLoss"))
