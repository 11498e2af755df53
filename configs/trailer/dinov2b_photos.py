# For a GPU: DINOv2-base at 224 pixels.
_base_ = "dinov2s_photos.py"

model = dict(backbone=dict(arch="dinov2-base", image_size=224))
pretrained = dict(weights="dinov2-base")
train_dataloader = dict(dataset=dict(image_size=224), batch_size=128, num_workers=8)
