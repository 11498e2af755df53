train_dataloader = dict(dataset=dict(type="CIFAR10"))
split = dict(known_classes=5, labelled_fraction=0.5)
