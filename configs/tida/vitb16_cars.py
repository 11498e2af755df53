_base_ = ["../_base_/datasets/cars_gcd.py", "../_base_/vit/tida.py"]

model = dict(head=dict(ratios=(0.4, 1, 2.5)))
train_dataloader = dict(batch_size=512)  # Sinkhorn needs an unlabelled row for each class
