model = dict(
    type="KMeans",
    backbone=dict(type="RawInputs"),
    augmenter=dict(type="EmbeddingAugmenter", num_neighbours=0),
)
train_dataloader = dict(batch_size=384)
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
