_base_ = "../_base_/datasets/digits.py"

model = dict(type="KMeans", backbone=dict(type="RawInputs"), augmenter=dict(type="ImageAugmenter"))
train_dataloader = dict(batch_size=128)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
