_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/uno.py"]

model = dict(overclustering=5)
train_dataloader = dict(batch_size=512)  # Sinkhorn needs an unlabelled row for each class
