_base_ = ["../_base_/datasets/photos.py", "../_base_/vit/trailer_dinov2s.py"]
