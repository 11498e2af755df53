_base_ = "../_base_/adapters/uno.py"

# Made by: owcd embed cifar100 --subset test --image-size 112 -o data/cifar100.npz
train_dataloader = dict(dataset=dict(type="Features", file="cifar100.npz"))
split = dict(known_classes=50, labelled_fraction=0.5)
# Unlike the preset, this counts on classes of equal size, as the papers do.
model = dict(assigner=dict(prior="balanced"))
