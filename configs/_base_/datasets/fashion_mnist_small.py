# The 10,000 test images are the whole pool.
train_dataloader = dict(dataset=dict(type="FashionMNIST", pool="test"))
split = dict(known_classes=5, labelled_fraction=0.5)
