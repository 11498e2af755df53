_base_ = "gcd.py"
model = dict(type="CMS", self_contrastive_loss=dict(temperature=0.25, counts_positive=False))
