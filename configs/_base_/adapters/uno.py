_base_ = ["../methods/uno.py", "common.py", "../stages.py"]

model = dict(
    _base_._adapter,
    novel_heads=dict(num_heads=2, widths=()),
    assigner=dict(prior="loose", epsilon=0.07),
)
earlier_stage = dict(_base_._supervised_cosine, train_cfg=dict(max_epochs=5))
train_dataloader = _base_._batches
