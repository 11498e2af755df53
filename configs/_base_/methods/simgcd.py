_base_ = "gcd.py"

model = dict(
    type="SimGCD",
    head=dict(type="LearnableHead"),
    supervised_loss=dict(type="CrossEntropyLoss", temperature=0.1, weight=0.35),
    distillation_loss=dict(type="DistillationLoss", temperature=0.1, weight=0.65),
    # 0.65 times the paper's epsilon, which is 1 here, 2 for CUB and 4 for CIFAR-100.
    entropy_loss=dict(type="MeanEntropyLoss", temperature=0.1, weight=0.65),
    # The 30th epoch has the final temperature.
    teacher_ramp_epochs=29,
)
