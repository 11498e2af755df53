_base_ = "r50_imagenet100.py"

# TIDA's Table X prints 192 here and 139 for Tiny ImageNet, which looks swapped.
model = dict(num_classes=139)
