# GCD's protocol. An epoch draws as many rows as there are training images.
train_dataloader = dict(
    dataset=dict(type="CUB"), batch_size=128, steps_per_epoch=5_994 // 128, num_workers=8
)

# The known classes of the Semantic Shift Benchmark (Vaze et al., ICLR 2022), counted from 0.
# Source: github.com/sgvaze/generalized-category-discovery, data/ssb_splits (MIT licence).
_known = [
    0, 5, 7, 9, 11, 12, 15, 17, 18, 19, 23, 26, 27, 28, 30, 31, 34, 38, 39, 40, 42, 43, 44, 48, 50,
    51, 53, 55, 56, 61, 64, 67, 69, 70, 72, 74, 76, 77, 79, 80, 81, 82, 84, 87, 88, 89, 91, 93, 94,
    95, 97, 98, 99, 106, 111, 116, 119, 121, 123, 124, 126, 129, 131, 133, 134, 135, 136, 137, 141,
    143, 144, 146, 147, 149, 150, 154, 157, 158, 161, 162, 163, 166, 167, 168, 171, 172, 174, 176,
    177, 178, 179, 184, 186, 189, 190, 193, 196, 197, 198, 199,
]  # fmt: skip
split = dict(known_classes=_known, labelled_fraction=0.5, stratified=False)
