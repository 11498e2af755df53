_base_ = ["../_base_/datasets/cars_gcd.py", "../_base_/vit/pim.py"]
