# Mild views of a photo, at whatever size the dataset reads it.
_flip = dict(type="RandomFlip")

_photo_views = dict(
    type="ImageAugmenter",
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
    weak=[dict(type="RandomResizedCrop", scale=(0.8, 1)), _flip],
    strong=[
        dict(type="RandomResizedCrop", scale=(0.5, 1)),
        _flip,
        dict(type="ColorJitter", brightness=0.4, contrast=0.4, saturation=0.2, hue=0.1),
    ],
)
