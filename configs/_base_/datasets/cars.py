# TRSSL's and TIDA's split: the first half of the classes is known.
train_dataloader = dict(dataset=dict(type="StanfordCars"), num_workers=8)
split = dict(known_classes=98, labelled_fraction=0.5)
