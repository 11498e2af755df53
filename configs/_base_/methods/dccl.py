_base_ = "gcd.py"

model = dict(
    type="DCCL",
    # The release's InfoMap needs a package under the GPL, so only the papers' configs name it.
    grouper=dict(type="LouvainGrouper", resolution=10.0),
    concept_loss=dict(type="CrossEntropyLoss", temperature=0.05, weight=0.4),
)
