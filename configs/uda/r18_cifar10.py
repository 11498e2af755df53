# With --cfg-options first_stage=RUN this is a follow-up; without, it stands alone.
_base_ = [
    "../_base_/datasets/cifar10.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/uda.py",
    "../_base_/schedules/openldn.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._fixmatch_views)
train_dataloader = dict(batch_size=128, steps_per_epoch=1024)
