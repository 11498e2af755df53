_base_ = [
    "../_base_/datasets/cifar100.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/trailer.py",
    "../_base_/schedules/trailer.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=dict(_base_._fixmatch_views, **_base_._cifar100_statistics),
    selector=dict(start=0.5, end=1.0),
    supervised_loss=dict(temperature=0.5),
    prototype_loss=dict(temperature=0.5),
    etf_loss=dict(temperature=0.5),
    entropy_loss=dict(temperature=0.1),
    neighbour_loss=dict(num_neighbours=10, weight=0.5),
)
pretrained = dict(
    released="simclr_cifar_100.pth.tar", stage="simclr/r18_cifar100", usual_batch_size=200
)
train_dataloader = dict(batch_size=200)
