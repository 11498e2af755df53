_base_ = "simgcd.py"

model = dict(
    type="ProtoGCD",
    distillation_loss=dict(type="HardeningDistillationLoss", teacher_temperature=0.07),
    teacher_ramp_epochs=60,
)
