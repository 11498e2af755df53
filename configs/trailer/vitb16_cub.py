_base_ = ["../_base_/datasets/cub_gcd.py", "../_base_/vit/trailer.py"]
