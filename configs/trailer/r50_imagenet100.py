# A reconstruction of TRAILER on OpenCon from the supplement (A.4); no code was released for it.
_base_ = [
    "../_base_/datasets/imagenet100.py",
    "../_base_/backbones/r50.py",
    "../_base_/views/large.py",
    "../_base_/methods/trailer.py",
    "../_base_/schedules/opencon_imagenet.py",
]

model = dict(
    backbone=dict(_base_._backbone, frozen_stages=3),
    augmenter=_base_._simclr_views,
    assigner=dict(type="SoftmaxAssigner", temperature=0.1),
    # OpenCon's terms.
    raw_projection=True,
    self_contrastive_loss=dict(temperature=0.6),
    supervised_contrastive_loss=dict(type="SupConLoss", temperature=0.1, weight=0.2),
    novel_contrastive_loss=dict(type="SupConLoss", temperature=0.7, weight=0.1),
    # Not published: OpenCon's temperature, and otherwise the CIFAR-100 recipe.
    supervised_loss=dict(temperature=0.1),
    prototype_loss=dict(temperature=0.1),
    etf_loss=dict(temperature=0.1),
    entropy_loss=dict(temperature=0.1),
    selector=dict(start=0.5, end=1.0),
    neighbour_loss=dict(num_neighbours=10, weight=0.5),
)
pretrained = dict(
    released="simclr_imagenet_100.pth.tar", stage="simclr/r50_imagenet100", usual_batch_size=512
)
train_dataloader = dict(batch_size=512, labelled_share=None)
val_evaluator = dict(protocol="orca")
