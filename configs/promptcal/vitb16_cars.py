_base_ = ["../_base_/datasets/cars_gcd.py", "../_base_/vit/promptcal.py"]

model = dict(num_neighbours=5, link_quantile=0.8)
train_cfg = dict(max_epochs=100, val_interval=100)
