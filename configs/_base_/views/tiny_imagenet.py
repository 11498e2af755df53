# TRSSL's and TIDA's views of a 64-pixel image.
_flip = dict(type="RandomFlip")
_crop = dict(type="RandomCrop", padding=8)
_black_crop = dict(_crop, padding_mode="constant")

_trssl_views = dict(
    type="ImageAugmenter",
    mean=(0.4802, 0.4481, 0.3975),
    std=(0.2302, 0.2265, 0.2262),
    weak=[
        dict(
            type="RandomChoice",
            transforms=[_black_crop, dict(type="RandomResizedCrop", scale=(0.5, 1))],
        ),
        _flip,
        dict(
            type="ColorJitter",
            brightness=0.4,
            contrast=0.4,
            saturation=0.2,
            hue=0.1,
            probability=0.5,
        ),
        dict(type="RandomGrayscale", probability=0.2),
        dict(type="GaussianBlur", probability=0.2),
    ],
    strong=[_flip, _crop, dict(type="RandAugment"), dict(type="Cutout", size=32)],
)
