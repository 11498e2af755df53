_backbone = dict(type="mmpretrain.ResNet", depth=50, zero_init_residual=False)
