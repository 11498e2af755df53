_base_ = ["../_base_/datasets/imagenet100_gcd.py", "../_base_/vit/uno.py"]
