_base_ = [
    "../_base_/datasets/digits.py",
    "../_base_/backbones/digits_cnn.py",
    "../_base_/methods/trailer.py",
    "../_base_/schedules/small.py",
]

model = dict(
    backbone=_base_._backbone,
    augmenter=_base_._views,
    assigner=dict(prior="balanced", num_iters=10),
    assign_labelled_rows=False,
    refiner=dict(hidden_widths=(128,)),
    self_contrastive_loss=dict(temperature=0.2),
    neighbour_loss=dict(num_neighbours=20),
    warmup_epochs=8,
    ramp_epochs=12,
    # From scratch, the frame cuts the novel classes at random until it is turned towards them.
    regroup_epochs=(8,),
)
train_dataloader = dict(batch_size=128, labelled_share=0.25)
train_cfg = dict(max_epochs=40)
