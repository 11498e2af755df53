# A short follow-up for any finished run, whose data, backbone and views it takes over:
#   owcd train uda/second_stage --cfg-options first_stage=RUN
_base_ = ["../_base_/methods/uda.py", "../_base_/schedules/small.py"]

model = dict(ema_momentum=0.98)
train_dataloader = dict(batch_size=128, steps_per_epoch=30)
