_base_ = ["../_base_/datasets/aircraft_gcd.py", "../_base_/vit/legogcd.py"]

model = dict(extra_losses=dict(known=dict(threshold=0.9)))
