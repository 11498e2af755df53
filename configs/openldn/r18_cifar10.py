_base_ = [
    "../_base_/datasets/cifar10.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/openldn.py",
    "../_base_/schedules/openldn_first_stage.py",
]

model = dict(backbone=_base_._backbone, augmenter=_base_._fixmatch_views)
train_dataloader = dict(batch_size=200, labelled_share=None)
val_evaluator = dict(protocol="trssl", scored_on="test")
