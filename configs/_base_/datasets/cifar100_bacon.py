# BaCon's long tail (Bai et al., NeurIPS 2023), whose classes differ in size by a factor of 100.
# The sizes are those of github.com/JianhongBai/BaCon, data_uq_idxs (MIT licence).
_sizes = [
    4, 9, 5, 12, 46, 450, 213, 6, 391, 26, 18, 204, 111, 5, 70, 38, 257, 161, 13, 84, 92, 31, 43,
    324, 234, 48, 66, 21, 14, 7, 245, 34, 101, 134, 10, 11, 223, 15, 9, 22, 9, 154, 33, 20, 356,
    140, 63, 30, 147, 60, 310, 25, 55, 76, 19, 128, 13, 17, 8, 7, 4, 6, 15, 52, 19, 410, 24, 169,
    340, 80, 8, 282, 4, 36, 177, 296, 5, 116, 16, 6, 58, 11, 40, 194, 96, 429, 269, 73, 28, 88, 122,
    50, 106, 5, 7, 373, 10, 185, 27, 41,
]  # fmt: skip
train_dataloader = dict(
    dataset=dict(type="CIFAR100"), batch_size=128, steps_per_epoch=sum(_sizes) // 128
)
split = dict(known_classes=80, labelled_fraction=0.5, class_sizes=_sizes)
