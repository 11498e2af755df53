_backbone = dict(type="mmpretrain.ResNet", depth=18, zero_init_residual=False)
