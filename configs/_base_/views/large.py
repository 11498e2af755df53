# Each paper's 224-pixel views. Images are read at 256 pixels; CIFAR's are enlarged to that.
_resize = dict(type="Resize", size=256)
_images = dict(
    type="ImageAugmenter",
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
    plain=[_resize, dict(type="CenterCrop", size=224)],
    whole_image=True,
)
_flip = dict(type="RandomFlip")
_grey = dict(type="RandomGrayscale", probability=0.2)
_jitter = dict(type="ColorJitter", brightness=0.4, contrast=0.4, hue=0.1)
_mild_crop = dict(type="RandomResizedCrop", scale=(0.5, 1), size=224)
_wide_crop = dict(_mild_crop, scale=(0.2, 1))
_rand_augment = [_flip, dict(type="RandAugment"), dict(type="Cutout", size=112)]
_trssl_colours = [
    dict(_jitter, saturation=0.2, probability=0.5),
    _grey,
    dict(type="GaussianBlur", probability=0.2),
]

_crop_views = dict(**_images, weak=[_mild_crop, _flip])

_gcd_views = dict(**_images, weak=[_resize, dict(type="RandomCrop", size=224), _flip])

_simclr_views = dict(
    **_images, weak=[_wide_crop, _flip, dict(_jitter, saturation=0.4, probability=0.8), _grey]
)

_trssl_views = dict(
    **_images, weak=[_mild_crop, _flip, *_trssl_colours], strong=[_mild_crop, *_rand_augment]
)

_trssl_imagenet_views = dict(
    **_images, weak=[_wide_crop, _flip, *_trssl_colours], strong=[_wide_crop, *_rand_augment]
)
