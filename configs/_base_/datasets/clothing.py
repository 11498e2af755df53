# Phone photos of 10 kinds of clothing (github.com/alexeygrigorev/clothing-dataset-small, CC0).
train_dataloader = dict(
    dataset=dict(type="ClassFolders", data_root="data/clothing", image_size=112, in_memory=True),
    batch_size=48,
    labelled_share=0.25,
)
split = dict(known_classes=5, labelled_fraction=0.5)
