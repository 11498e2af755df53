_base_ = [
    "../_base_/datasets/cifar10.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/trailer.py",
    "../_base_/schedules/trailer.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._fixmatch_views)
pretrained = dict(
    released="simclr_cifar_10.pth.tar", stage="simclr/r18_cifar10", usual_batch_size=200
)
train_dataloader = dict(batch_size=200)
