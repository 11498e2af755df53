train_dataloader = dict(dataset=dict(type="Digits"))
split = dict(known_classes=5, labelled_fraction=0.5)
