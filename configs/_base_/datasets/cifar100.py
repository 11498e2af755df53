train_dataloader = dict(dataset=dict(type="CIFAR100"))
split = dict(known_classes=50, labelled_fraction=0.5)
