_base_ = ["../_base_/datasets/cifar100_gcd.py", "../_base_/vit/cms.py"]

model = dict(self_contrastive_loss=dict(temperature=0.3))
optim_wrapper = dict(optimizer=dict(lr=0.01))
param_scheduler = dict(eta_min=1e-5)
