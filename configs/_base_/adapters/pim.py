_base_ = "../methods/pim.py"

model = dict(
    backbone=dict(type="RawInputs"), augmenter=dict(type="EmbeddingAugmenter", num_neighbours=0)
)
train_dataloader = dict(batch_size=384)
