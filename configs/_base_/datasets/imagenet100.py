train_dataloader = dict(dataset=dict(type="ImageNet100ORCA"), num_workers=8)
split = dict(known_classes=50, labelled_fraction=0.5)
