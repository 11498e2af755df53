_base_ = [
    "../_base_/datasets/cifar10.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/rankstats.py",
    "../_base_/schedules/rankstats.py",
]

model = dict(
    backbone=_base_._backbone, augmenter=_base_._mixmatch_views, second_head=dict(type="LinearHead")
)
train_dataloader = dict(batch_size=128, labelled_share=None)
val_evaluator = dict(protocol="trssl", scored_on="test")
