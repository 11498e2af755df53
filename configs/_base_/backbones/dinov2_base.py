_backbone = dict(type="ViT", arch="dinov2-base", image_size=224, trainable_blocks=1)
pretrained = dict(weights="dinov2-base")
