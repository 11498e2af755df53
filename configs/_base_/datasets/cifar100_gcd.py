# GCD's protocol. An epoch draws as many rows as there are training images.
train_dataloader = dict(
    dataset=dict(type="CIFAR100"), batch_size=128, steps_per_epoch=50_000 // 128
)
split = dict(known_classes=80, labelled_fraction=0.5, stratified=False)
