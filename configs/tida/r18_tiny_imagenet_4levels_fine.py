_base_ = "r18_tiny_imagenet.py"

model = dict(head=dict(ratios=(0.2, 1, 2, 3)))
