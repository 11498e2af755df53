# TRSSL halves a 64-pixel image with a max pool after the stem. Here the first block's stride does.
_backbone = dict(
    type="mmpretrain.ResNet_CIFAR", depth=18, strides=(2, 2, 2, 2), zero_init_residual=False
)
