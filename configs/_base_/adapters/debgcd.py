_base_ = "simgcd.py"

model = dict(
    type="DebGCD", extra_losses=dict(debiasing=dict(detector_widths=(64,), classifier_weight=0.5))
)
