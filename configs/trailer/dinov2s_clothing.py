_base_ = ["../_base_/datasets/clothing.py", "../_base_/vit/trailer_dinov2s.py"]
