_backbone = dict(type="SmallCNN", channels=(16, 32, 64), strides=(2, 2, 2), width=128)

_views = dict(
    type="ImageAugmenter",
    mean=(0.29,),
    std=(0.35,),
    weak=[dict(type="RandomFlip"), dict(type="RandomCrop", padding=2, padding_mode="constant")],
    strong=[
        dict(type="RandomFlip"),
        dict(type="RandomResizedCrop", scale=(0.3, 1)),
        dict(type="RandAugment"),
        dict(type="Cutout", size=12),
    ],
)
