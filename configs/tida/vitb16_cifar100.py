_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/tida.py"]

train_dataloader = dict(batch_size=512)  # Sinkhorn needs an unlabelled row for each class
