_base_ = ["../_base_/datasets/herbarium19_gcd.py", "../_base_/vit/legogcd.py"]

model = dict(extra_losses=dict(known=dict(threshold=0.7)))
