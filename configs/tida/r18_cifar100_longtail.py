_base_ = "r18_cifar100.py"

model = dict(assigner=dict(prior=dict(type="LongTailPrior", imbalance=10)))
split = dict(imbalance=10)
