# What all methods share in embedding mode. Each method's preset is beside this file.
_adapter = dict(
    backbone=dict(type="LinearAdapter"),
    neck=dict(type="BatchNormNeck"),
    augmenter=dict(type="EmbeddingAugmenter", num_neighbours=10, dropout=0.3),
)
# Balancing needs several rows of each class in a batch, so batches are large and steps few.
_batches = dict(batch_size=1024, labelled_share=0.33, steps_per_epoch=10)
# One linear layer gains nothing from bfloat16.
amp = False
train_cfg = dict(max_epochs=20, val_interval=5)
# The strong decay lets the adapter forget its start as the identity.
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=1e-2, weight_decay=2.0),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.6))),
)
param_scheduler = dict(type="CosineAnnealingLR", eta_min_ratio=0.02, convert_to_iter_based=True)
