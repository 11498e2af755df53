_base_ = [
    "../_base_/datasets/aircraft.py",
    "../_base_/backbones/r18.py",
    "../_base_/views/large.py",
    "../_base_/methods/tida.py",
    "../_base_/schedules/tida_fine_grained.py",
]

model = dict(
    backbone=_base_._backbone, augmenter=_base_._trssl_views, head=dict(ratios=(0.4, 1, 2.5))
)
train_dataloader = dict(batch_size=512, steps_per_epoch=1024)
