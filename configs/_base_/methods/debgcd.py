_base_ = "simgcd.py"
model = dict(
    type="DebGCD",
    extra_losses=dict(
        debiasing=dict(
            type="DebiasingLoss", threshold=0.7, classifier_weight=2.0, detector_weight=0.005
        )
    ),
)
