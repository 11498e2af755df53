_base_ = ["../_base_/datasets/clothing.py", "../_base_/vit/tida_dinov2s.py"]
