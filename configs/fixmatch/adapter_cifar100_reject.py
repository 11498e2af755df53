_base_ = ["../_base_/methods/fixmatch.py", "../_base_/adapters/common.py"]

model = dict(_base_._adapter, ema_momentum=0.95, reject=True)
# Made by: owcd embed cifar100 --subset test --image-size 112 -o data/cifar100.npz
train_dataloader = dict(_base_._batches, dataset=dict(type="Features", file="cifar100.npz"))
split = dict(known_classes=50, labelled_fraction=0.5)
val_evaluator = dict(protocol="gcd")
