_base_ = ["../_base_/datasets/imagenet100_gcd.py", "../_base_/vit/uno.py"]

train_dataloader = dict(batch_size=512)  # Sinkhorn needs an unlabelled row for each class
