_base_ = ["../_base_/datasets/herbarium19_gcd.py", "../_base_/vit/selex.py"]

model = dict(equal_sizes=False)
# The release draws an unlabelled image with the weight N_l / N.
train_dataloader = dict(labelled_share=0.57)
