_base_ = ["../_base_/datasets/herbarium19_gcd.py", "../_base_/vit/trailer.py"]
