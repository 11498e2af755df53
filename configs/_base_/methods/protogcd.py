_base_ = "simgcd.py"
model = dict(
    type="ProtoGCD",
    distillation_loss=dict(type="HardeningDistillationLoss", teacher_temperature=0.05),
    entropy_loss=dict(weight=0.65 * 2),
    extra_losses=dict(separation=dict(type="PrototypeSeparationLoss", weight=0.65 * 0.05)),
    # In the 100th epoch all targets are hard.
    teacher_ramp_epochs=99,
)
