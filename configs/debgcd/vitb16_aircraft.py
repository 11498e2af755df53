_base_ = ["../_base_/datasets/aircraft_gcd.py", "../_base_/vit/debgcd.py"]

model = dict(extra_losses=dict(debiasing=dict(threshold=0.85, detector_weight=0.01)))
