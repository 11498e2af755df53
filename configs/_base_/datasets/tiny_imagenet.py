train_dataloader = dict(dataset=dict(type="TinyImageNet"))
split = dict(known_classes=100, labelled_fraction=0.5)
