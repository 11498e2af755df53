_base_ = ["../methods/gcd.py", "../backbones/vitb16.py", "../views/large.py", "../schedules/gcd.py"]

model = dict(backbone=_base_._backbone, augmenter=_base_._gcd_views, restarts=100)
# Each scoring runs k-means 100 times.
train_cfg = dict(val_interval=200)
