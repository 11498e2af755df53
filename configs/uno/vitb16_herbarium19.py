_base_ = ["../_base_/datasets/herbarium19_gcd.py", "../_base_/vit/uno.py"]

train_dataloader = dict(batch_size=1536)  # Sinkhorn needs an unlabelled row for each class
