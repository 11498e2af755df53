_base_ = [
    "../_base_/datasets/fashion_mnist_small.py",
    "../_base_/backbones/fashion_cnn.py",
    "../_base_/methods/trailer.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    assigner=dict(prior="balanced"),
    assign_labelled_rows=False,
    refiner=dict(hidden_widths=(128,)),
    self_contrastive_loss=dict(temperature=0.2),
    neighbour_loss=dict(num_neighbours=30),
    warmup_epochs=4,
    ramp_epochs=8,
)
train_dataloader = dict(batch_size=200, labelled_share=0.25)
train_cfg = dict(max_epochs=30)
