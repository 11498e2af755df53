# BaCon's long tail (Bai et al., NeurIPS 2023), whose classes differ in size by a factor of 100.
# The sizes are those of github.com/JianhongBai/BaCon, data_uq_idxs (MIT licence).
_sizes = [4500, 125, 1617, 45, 2697, 581, 348, 208, 969, 75]
train_dataloader = dict(
    dataset=dict(type="CIFAR10"), batch_size=128, steps_per_epoch=sum(_sizes) // 128
)
split = dict(known_classes=5, labelled_fraction=0.5, class_sizes=_sizes)
