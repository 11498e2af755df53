# GCD's protocol. An epoch draws as many rows as there are training images.
train_dataloader = dict(
    dataset=dict(type="StanfordCars"), batch_size=128, steps_per_epoch=8_144 // 128, num_workers=8
)

# The known classes of the Semantic Shift Benchmark (Vaze et al., ICLR 2022), counted from 0.
# Source: github.com/sgvaze/generalized-category-discovery, data/ssb_splits (MIT licence).
_known = [
    0, 1, 2, 7, 9, 11, 16, 20, 22, 25, 26, 28, 38, 41, 44, 46, 50, 53, 54, 75, 81, 82, 84, 93, 95,
    97, 98, 100, 102, 104, 105, 112, 117, 122, 123, 125, 127, 129, 133, 134, 135, 136, 137, 138,
    139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155, 156, 157,
    158, 159, 160, 161, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 174, 175, 176,
    177, 178, 180, 181, 182, 184, 185, 186, 187, 188, 189, 191, 192, 193, 194, 195,
]  # fmt: skip
split = dict(known_classes=_known, labelled_fraction=0.5, stratified=False)
