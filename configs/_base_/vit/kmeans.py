_base_ = ["../backbones/vitb16.py", "../views/large.py"]

model = dict(type="KMeans", backbone=_base_._backbone, augmenter=_base_._gcd_views)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
