# Each paper's views of a 32-pixel image, with CIFAR-10's statistics.
_images = dict(type="ImageAugmenter", mean=(0.4914, 0.4822, 0.4465), std=(0.2471, 0.2435, 0.2616))
# For CIFAR-100. ORCA and OpenCon use these on CIFAR-10 too.
_cifar100_statistics = dict(mean=(0.5071, 0.4867, 0.4408), std=(0.2675, 0.2565, 0.2761))
_flip = dict(type="RandomFlip")
_crop = dict(type="RandomCrop", padding=4)
_black_crop = dict(_crop, padding_mode="constant")
_rand_augment = [_flip, _crop, dict(type="RandAugment"), dict(type="Cutout", size=16)]

_crop_views = dict(**_images, weak=[_flip, _black_crop])

_mixmatch_views = dict(**_images, weak=[_flip, _crop])

_fixmatch_views = dict(**_images, weak=[_flip, _crop], strong=_rand_augment)

_trssl_views = dict(
    **_images,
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
            probability=0.6,
        ),
        dict(type="RandomSolarize", probability=0.1),
        dict(type="RandomEqualize", probability=0.1),
    ],
    strong=_rand_augment,
)

_simclr_views = dict(
    **_images,
    weak=[
        dict(type="RandomResizedCrop", scale=(0.2, 1)),
        _flip,
        dict(
            type="ColorJitter",
            brightness=0.4,
            contrast=0.4,
            saturation=0.4,
            hue=0.1,
            probability=0.8,
        ),
        dict(type="RandomGrayscale", probability=0.2),
    ],
)

# UNO's two large views are TRSSL's weak ones.
_uno_views = dict(
    **_images,
    weak=_trssl_views["weak"],
    small=[
        dict(type="RandomResizedCrop", scale=(0.3, 0.8), size=18),
        _flip,
        dict(_trssl_views["weak"][2], probability=0.8),
        dict(type="RandomSolarize", probability=0.2),
        dict(type="RandomEqualize", probability=0.2),
    ],
)

_openncd_views = dict(
    **_images,
    weak=[
        dict(type="RandomResizedCrop", scale=(0.2, 1), size=28),
        *_simclr_views["weak"][1:3],
        dict(type="RandomGrayscale", probability=0.25),
    ],
)

_ds3l_views = dict(
    **_images,
    # The release adds noise of 0.15 to whitened images, which is this much of a pixel's range.
    weak=[_flip, dict(type="RandomCrop", padding=2), dict(type="GaussianNoise", std=0.04)],
)
