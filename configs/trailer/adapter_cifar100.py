_base_ = "../_base_/adapters/trailer.py"

# Made by: owcd embed cifar100 --subset test --image-size 112 -o data/cifar100.npz
train_dataloader = dict(dataset=dict(type="Features", file="cifar100.npz"))
split = dict(known_classes=50, labelled_fraction=0.5)
