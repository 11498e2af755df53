_base_ = [
    "../_base_/datasets/fashion_mnist_small.py",
    "../_base_/backbones/fashion_cnn.py",
    "../_base_/methods/trailer.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    # Three iterations leave the known classes far too full when the network is this unsure.
    assigner=dict(prior="balanced", num_iters=30),
    assign_labelled_rows=False,
    refiner=dict(hidden_widths=(128,)),
    selector=dict(start=0.6, end=1.0),
    # Without SimCLR weights, soft self-distillation forms the clusters before hard labels fix them.
    distillation_loss=dict(
        type="DistillationLoss", temperature=0.2, teacher_temperatures=(0.2, 0.1)
    ),
    entropy_loss=dict(temperature=0.2),
    self_contrastive_loss=dict(temperature=0.2),
    neighbour_loss=dict(num_neighbours=30),
    warmup_entropy_factor=3,
    warmup_epochs=6,
    ramp_epochs=4,
    # From scratch, the frame cuts the novel classes at random until it is turned towards them.
    regroup_epochs=(6, 12),
)
train_dataloader = dict(batch_size=200, labelled_share=0.25)
train_cfg = dict(max_epochs=45)
optim_wrapper = dict(optimizer=dict(lr=5e-3))
