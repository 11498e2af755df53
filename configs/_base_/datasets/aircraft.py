# TRSSL's and TIDA's split: the first half of the classes is known.
train_dataloader = dict(dataset=dict(type="FGVCAircraft"), num_workers=8)
split = dict(known_classes=50, labelled_fraction=0.5)
