_base_ = ["../_base_/datasets/photos.py", "../_base_/vit/tida_dinov2s.py"]
