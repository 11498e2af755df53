_base_ = [
    "../_base_/datasets/cifar10.py",
    "../_base_/backbones/r18_cifar.py",
    "../_base_/views/cifar.py",
    "../_base_/methods/uno.py",
    "../_base_/schedules/uno.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._uno_views,
    novel_only=True,
    overclustering=10,
    small_views=2,
)
train_dataloader = dict(batch_size=512, labelled_share=None)
val_evaluator = dict(protocol="trssl", scored_on="test")
