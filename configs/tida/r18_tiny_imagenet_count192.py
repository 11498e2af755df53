_base_ = "r18_tiny_imagenet.py"

# TIDA's Table X prints 139 here and 192 for ImageNet-100, which looks swapped.
model = dict(num_classes=192)
