# Phone photos of 10 kinds of clothing (github.com/alexeygrigorev/clothing-dataset-small, CC0).
train_dataloader = dict(
    dataset=dict(type="ClassFolders", data_root="data/clothing", image_size=128, in_memory=True)
)
split = dict(known_classes=5, labelled_fraction=0.5)
