train_dataloader = dict(dataset=dict(type="OxfordPets"), num_workers=8)
split = dict(known_classes=19, labelled_fraction=0.5)
