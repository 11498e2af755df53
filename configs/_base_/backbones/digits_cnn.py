_backbone = dict(type="SmallCNN", channels=(16, 32), strides=(1, 2), width=128)

# No flips: a mirrored digit is not that digit.
_views = dict(
    type="ImageAugmenter",
    weak=[dict(type="RandomAffine", degrees=8, translate=0.06, zoom=0.08, shear=0.1)],
    strong=[
        dict(type="RandomAffine", degrees=15, translate=0.1, zoom=0.15, shear=0.2),
        dict(type="GaussianNoise", std=0.1),
    ],
)
