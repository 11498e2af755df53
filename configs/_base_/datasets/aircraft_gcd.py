# GCD's protocol. An epoch draws as many rows as there are training images.
train_dataloader = dict(
    dataset=dict(type="FGVCAircraft"), batch_size=128, steps_per_epoch=6_667 // 128, num_workers=8
)

# The known classes of the Semantic Shift Benchmark (Vaze et al., ICLR 2022), counted from 0.
# Source: github.com/sgvaze/generalized-category-discovery, data/ssb_splits (MIT licence).
_known = [
    0, 1, 2, 3, 4, 5, 10, 11, 14, 16, 17, 19, 21, 22, 23, 24, 27, 28, 29, 30, 33, 36, 37, 38, 39,
    41, 43, 44, 45, 46, 47, 48, 52, 53, 56, 57, 58, 63, 64, 65, 66, 67, 71, 73, 76, 77, 79, 92, 95,
    99,
]  # fmt: skip
split = dict(known_classes=_known, labelled_fraction=0.5, stratified=False)
