_backbone = dict(type="SmallCNN", channels=(16, 32, 64), strides=(2, 2, 2), width=128)

_weak = [dict(type="RandomFlip"), dict(type="RandomCrop", padding=1, padding_mode="constant")]
_views = dict(
    type="ImageAugmenter",
    mean=(0.29,),
    std=(0.35,),
    weak=_weak,
    strong=[
        dict(type="RandomFlip"),
        dict(type="RandomAffine", degrees=10, translate=0.08, zoom=0.15, shear=0.1),
        dict(type="ColorJitter", brightness=0.6, contrast=0.4),
        dict(type="Cutout", size=10, fill=0.0),
    ],
)
