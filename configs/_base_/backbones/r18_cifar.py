_backbone = dict(type="mmpretrain.ResNet_CIFAR", depth=18, zero_init_residual=False)
