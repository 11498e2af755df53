_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/opencon.py",
    "../_base_/schedules/opencon_imagenet.py",
]

model = dict(
    backbone=dict(_base_._backbone, frozen_stages=3),
    augmenter=_base_._simclr_views,
    self_contrastive_loss=dict(temperature=0.6),
)
pretrained = dict(
    released="simclr_imagenet_100.pth.tar", stage="simclr/r50_imagenet100", usual_batch_size=512
)
train_dataloader = dict(batch_size=512, labelled_share=None)
