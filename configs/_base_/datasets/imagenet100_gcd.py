# GCD's protocol. An epoch draws as many rows as there are training images.
train_dataloader = dict(
    dataset=dict(type="ImageNet100GCD"),
    batch_size=128,
    steps_per_epoch=127_115 // 128,
    num_workers=8,
)
split = dict(known_classes=50, labelled_fraction=0.5, stratified=False)
