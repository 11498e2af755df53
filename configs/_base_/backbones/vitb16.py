_backbone = dict(type="ViT", arch="dino-vitb16", image_size=224, trainable_blocks=1)
pretrained = dict(weights="dino-vitb16")
